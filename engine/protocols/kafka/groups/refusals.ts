import { BrokerError, type ErrorCode } from "../../../common/errors";
import { ERROR, Refusal, refusalOf } from "../errors";

export const MAX_MEMBERS = 5_000;
/** Of its members' subscriptions, and again of their assignments. Both are stored in one batch, which must fit. */
export const MAX_GROUP_BYTES = 16 * 1024 * 1024;
/** It is part of the key of each offset, so a request's cost is this times its partitions. */
const MAX_GROUP_ID_LENGTH = 500;

const LONG_GROUP_ID = new Refusal(
  ERROR.INVALID_GROUP_ID,
  `A group id has at most ${MAX_GROUP_ID_LENGTH} characters`,
);
export const NO_GROUP_ID = new Refusal(ERROR.INVALID_GROUP_ID, "A group id cannot be empty");
export const GROUP_NOT_FOUND = new Refusal(ERROR.GROUP_ID_NOT_FOUND, "There is no such group");
export const GROUP_NOT_EMPTY = new Refusal(ERROR.NON_EMPTY_GROUP, "The group has members");
export const GROUP_FULL = new Refusal(
  ERROR.GROUP_MAX_SIZE_REACHED,
  `A group has at most ${MAX_MEMBERS} members`,
);
export const GROUP_TOO_LARGE = new Refusal(
  ERROR.GROUP_MAX_SIZE_REACHED,
  `A group's subscriptions have at most ${MAX_GROUP_BYTES} bytes, and so have its assignments`,
);
export const UNKNOWN_MEMBER = new Refusal(ERROR.UNKNOWN_MEMBER_ID, "The group has no such member");
export const FENCED_INSTANCE = new Refusal(
  ERROR.FENCED_INSTANCE_ID,
  "Another member has taken this instance id",
);
export const WRONG_GENERATION = new Refusal(ERROR.ILLEGAL_GENERATION, "The group is in another generation");
export const REBALANCING = new Refusal(ERROR.REBALANCE_IN_PROGRESS, "The group is rebalancing");
export const WRONG_PROTOCOL = new Refusal(
  ERROR.INCONSISTENT_GROUP_PROTOCOL,
  "The member has no protocol in common with the group",
);
export const NOT_COORDINATOR = new Refusal(ERROR.NOT_COORDINATOR, "This node is not the coordinator");

/** For the requests that can make a group. */
export function checkGroupId(groupId: string): void {
  if (groupId.length > MAX_GROUP_ID_LENGTH) throw LONG_GROUP_ID;
}

const COORDINATOR_CODES: Partial<Record<ErrorCode, number>> = {
  NOT_LEADER: ERROR.NOT_COORDINATOR,
  SHUTTING_DOWN: ERROR.NOT_COORDINATOR,
  LEADER_NOT_READY: ERROR.COORDINATOR_LOAD_IN_PROGRESS,
  LIMIT_REACHED: ERROR.POLICY_VIOLATION,
  MESSAGE_TOO_LARGE: ERROR.UNKNOWN_SERVER_ERROR,
};

/** For a request to a coordinator, whose clients know nothing of the partition behind it. Throws a bug on. */
export function coordinatorRefusalOf(error: unknown): Refusal {
  if (!(error instanceof BrokerError)) return refusalOf(error);
  return new Refusal(COORDINATOR_CODES[error.code] ?? ERROR.COORDINATOR_NOT_AVAILABLE, error.message);
}

import type { Handlers, RequestContext } from "../../context";
import { ERROR, Refusal } from "../../errors";
import type { ResponseOf } from "../../wire/apis";
import type { ClassicGroup } from "../classic/classic-group";
import type { Reply } from "../classic/member";
import type { GroupCoordinator } from "../coordinator";
import type { Group } from "../group";
import type { ClientFacts } from "../membership";
import {
  checkGroupId,
  coordinatorRefusalOf,
  NO_GROUP_ID,
  NOT_COORDINATOR,
  REBALANCING,
  UNKNOWN_MEMBER,
} from "../refusals";

const MIN_SESSION_MS = 6_000;
const MAX_SESSION_MS = 30 * 60 * 1000;
const BAD_SESSION = new Refusal(ERROR.INVALID_SESSION_TIMEOUT, "The session timeout is out of range");

export const factsOf = ({ id, address }: RequestContext["client"]): ClientFacts => ({
  // A client id that is not UTF-8 grows when it is decoded, and must still fit a Kafka string.
  clientId: id.slice(0, 10_000),
  clientHost: address.host,
});

/** Kafka never answers a Heartbeat or a SyncGroup with this code, and Java's consumer would fail on it. */
const isLoading = ({ errorCode }: { errorCode?: number }): boolean =>
  errorCode === ERROR.COORDINATOR_LOAD_IN_PROGRESS;

function classicOf({ membership }: Group): ClassicGroup {
  if (membership.type !== "classic") throw UNKNOWN_MEMBER;
  return membership;
}

/** Waits for the state machine's reply, or until the connection is ending. */
async function awaitReply<Answer>(ending: AbortSignal, ask: (reply: Reply<Answer>) => void): Promise<Answer> {
  let giveUp = (): void => {};
  const answer = await new Promise<Answer | Refusal>((resolve) => {
    ask(resolve);
    giveUp = () => resolve(NOT_COORDINATOR);
    if (ending.aborted) giveUp();
    else ending.addEventListener("abort", giveUp);
  });
  ending.removeEventListener("abort", giveUp);
  if (answer instanceof Refusal) throw answer;
  return answer;
}

export function classicHandlers(
  coordinator: GroupCoordinator,
): Handlers<"JoinGroup" | "SyncGroup" | "Heartbeat" | "LeaveGroup"> {
  async function answer<Answer>(
    groupId: string,
    act: (group: Group, now: number) => Answer | Promise<Answer>,
  ): Promise<Answer | Refusal> {
    return groupId === "" ? NO_GROUP_ID : coordinator.run(groupId, act).catch(coordinatorRefusalOf);
  }

  return {
    async JoinGroup(request, { client, version, ending }) {
      const { groupId, memberId, instanceId, protocolType, protocols, sessionTimeoutMs } = request;
      const rebalanceTimeoutMs =
        request.rebalanceTimeoutMs < 0 ? sessionTimeoutMs : request.rebalanceTimeoutMs;
      const join = {
        memberId,
        instanceId,
        protocolType,
        profile: { ...factsOf(client), sessionTimeoutMs, rebalanceTimeoutMs, protocols },
        asksForId: version >= 4,
        canSkipAssignment: version >= 9,
      };
      const response = await answer(groupId, (group, now) => {
        checkGroupId(groupId);
        coordinator.requireRoomFor(groupId);
        if (sessionTimeoutMs < MIN_SESSION_MS || sessionTimeoutMs > MAX_SESSION_MS) throw BAD_SESSION;
        return awaitReply<ResponseOf<"JoinGroup">>(ending, (reply) =>
          group.asClassic().join(join, reply, now),
        );
      });
      return { memberId, protocolName: version >= 7 ? null : "", ...response };
    },

    async SyncGroup(request, { ending }) {
      const response = await answer(request.groupId, (group, now) =>
        awaitReply<ResponseOf<"SyncGroup">>(ending, (reply) => classicOf(group).sync(request, reply, now)),
      );
      return isLoading(response) ? REBALANCING : response;
    },

    /** It stores nothing, so it does not wait for the log: a slow disk must not cost a member its session. */
    async Heartbeat(request) {
      const { groupId } = request;
      if (groupId === "") return NO_GROUP_ID;
      try {
        const shard = await coordinator.table.stateOf(groupId);
        shard.change(groupId, (group, now) => classicOf(group).heartbeat(request, now));
        return {};
      } catch (error) {
        const refusal = coordinatorRefusalOf(error);
        return isLoading(refusal) ? {} : refusal;
      }
    },

    async LeaveGroup({ groupId, memberId, members }, { version }) {
      const leavers = version >= 3 ? members : [{ memberId, instanceId: null }];
      const codes = await answer(groupId, ({ membership }, now) => membership.leave(leavers, now));
      if (codes instanceof Refusal) return codes;
      if (version < 3) return { errorCode: codes[0] };
      return { members: leavers.map((leaver, at) => ({ ...leaver, errorCode: codes[at] })) };
    },
  };
}

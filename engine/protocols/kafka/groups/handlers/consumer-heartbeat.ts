import { randomUUID } from "node:crypto";
import type { Handler } from "../../context";
import { ERROR, Refusal } from "../../errors";
import type { TopicIds } from "../../topic-lookup";
import type { RequestOf } from "../../wire/apis";
import { ASSIGNORS } from "../consumer/assignors";
import { AWAY_EPOCH, JOIN_EPOCH } from "../consumer/member";
import { byTopic, type PartitionSet, setOf } from "../consumer/partition-sets";
import type { GroupCoordinator } from "../coordinator";
import { checkGroupId, coordinatorRefusalOf, UNKNOWN_MEMBER } from "../refusals";
import { factsOf } from "./classic";

type Request = RequestOf<"ConsumerGroupHeartbeat">;

function flawOf(request: Request, version: number): string | undefined {
  const { groupId, memberId, memberEpoch, instanceId, rackId, topicNames, topicPattern, owned } = request;
  if (groupId === "") return "The group id cannot be empty";
  if (memberId === "" && (version > 0 || memberEpoch !== JOIN_EPOCH)) return "The member id cannot be empty";
  if (instanceId === "" || rackId === "") return "An instance id or rack id cannot be empty";
  if (memberEpoch < AWAY_EPOCH) return `${memberEpoch} is not a member epoch`;
  if (memberEpoch === AWAY_EPOCH && instanceId === null) return "Only a static member can leave for a while";
  if (memberEpoch !== JOIN_EPOCH) return undefined;
  if (request.rebalanceTimeoutMs < 0) return "A member that joins must give its rebalance timeout";
  if (owned?.length !== 0) return "A member that joins must report that it has no partitions";
  if (topicNames === null && topicPattern === null) return "A member that joins must subscribe";
  return undefined;
}

function check(request: Request, version: number): void {
  checkGroupId(request.groupId);
  const flaw = flawOf(request, version);
  if (flaw) throw new Refusal(ERROR.INVALID_REQUEST, flaw);
  if (request.assignor === null || ASSIGNORS.has(request.assignor)) return;
  throw new Refusal(
    ERROR.UNSUPPORTED_ASSIGNOR,
    `The broker's assignors are ${[...ASSIGNORS.keys()].join(" and ")}`,
  );
}

/** By number, since a member may still hold partitions of a topic that has been deleted. */
const ownedIn = ({ owned }: Request, topicIds: TopicIds): PartitionSet | null =>
  owned && setOf(owned.map(({ topicId, partitions }) => [topicIds.numberOf(topicId), partitions]));

export function consumerHeartbeat(coordinator: GroupCoordinator): Handler<"ConsumerGroupHeartbeat"> {
  return async (request, { node: { topicIds }, client, version }) => {
    try {
      check(request, version);
      if (request.topicPattern) await coordinator.patterns.admit(request.topicPattern);
      const memberId = request.memberId || randomUUID();
      const beat = { ...request, ...factsOf(client), memberId, owned: ownedIn(request, topicIds) };
      const { assignment, ...answer } = await coordinator.run(request.groupId, (group, now) => {
        if (beat.memberEpoch !== JOIN_EPOCH && group.membership.type !== "consumer") throw UNKNOWN_MEMBER;
        coordinator.requireRoomFor(request.groupId);
        return group.asConsumer().heartbeat(beat, now);
      });
      const topics =
        assignment &&
        byTopic(assignment).map(([id, partitions]) => ({ topicId: topicIds.of({ id }), partitions }));
      return { ...answer, memberId, assignment: topics && { topics } };
    } catch (error) {
      return coordinatorRefusalOf(error);
    }
  };
}

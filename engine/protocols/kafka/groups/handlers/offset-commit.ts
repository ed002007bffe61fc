import type { Topic, Topics } from "../../../../topics/types";
import type { Handler } from "../../context";
import { ERROR } from "../../errors";
import type { RequestOf, TopicResultOf } from "../../wire/apis";
import type { GroupCoordinator } from "../coordinator";
import { checkGroupId, coordinatorRefusalOf, GROUP_NOT_FOUND, WRONG_GENERATION } from "../refusals";
import type { Committed } from "../stored";

const MAX_METADATA_LENGTH = 4_096;

type Offered = RequestOf<"OffsetCommit">["topics"];
type Results = TopicResultOf<"OffsetCommit">[];
type Named = readonly { readonly name: string; readonly partitions: readonly { readonly index: number }[] }[];

export const hasPartition = (topic: Topic | undefined, index: number): topic is Topic =>
  topic !== undefined && index >= 0 && index < topic.partitionCount;

/** Passes each offset that is valid to `accept`, and returns the answer for all. */
export function acceptOffsets(
  topics: Topics,
  offered: Offered,
  retentionMs: number,
  accept: (topicId: number, index: number, committed: Committed) => void,
): Results {
  const committedAt = Date.now();
  const expiresAt = retentionMs < 0 ? 0 : committedAt + retentionMs;
  return offered.map(({ name, partitions }) => {
    const topic = topics.find(name);
    return {
      name,
      partitions: partitions.map(({ index, offset, leaderEpoch, metadata }) => {
        if (!hasPartition(topic, index)) return { index, errorCode: ERROR.UNKNOWN_TOPIC_OR_PARTITION };
        if (!Number.isSafeInteger(offset)) return { index, errorCode: ERROR.OFFSET_OUT_OF_RANGE };
        if (metadata && metadata.length > MAX_METADATA_LENGTH) {
          return { index, errorCode: ERROR.OFFSET_METADATA_TOO_LARGE };
        }
        accept(topic.id, index, { offset, leaderEpoch, metadata: metadata ?? "", committedAt, expiresAt });
        return { index, errorCode: ERROR.NONE };
      }),
    };
  });
}

export const refuseAll = (offered: Named, errorCode: number): Results =>
  offered.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ index }) => ({ index, errorCode })),
  }));

export function offsetCommit(coordinator: GroupCoordinator): Handler<"OffsetCommit"> {
  return (request, { node, version }) =>
    coordinator
      .run(request.groupId, (group, now) => {
        checkGroupId(request.groupId);
        coordinator.requireRoomFor(request.groupId);
        if (request.generation >= 0 && group.isBlank) throw version >= 9 ? GROUP_NOT_FOUND : WRONG_GENERATION;
        group.membership.checkCommit(request, false, now);
        const topics = acceptOffsets(
          node.broker.topics,
          request.topics,
          request.retentionMs,
          (id, index, committed) => group.offsets.set(id, index, committed),
        );
        return { topics };
      })
      .catch((error) => ({ topics: refuseAll(request.topics, coordinatorRefusalOf(error).errorCode) }));
}

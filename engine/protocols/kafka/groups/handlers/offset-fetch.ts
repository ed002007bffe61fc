import type { Topics } from "../../../../topics/types";
import type { Handler } from "../../context";
import { ERROR } from "../../errors";
import { startEach } from "../../handlers/each";
import type { RequestOf, TopicResultOf } from "../../wire/apis";
import type { GroupCoordinator } from "../coordinator";
import type { GroupOffsets } from "../group-offsets";
import { coordinatorRefusalOf } from "../refusals";
import type { Committed } from "../stored";

type Question = RequestOf<"OffsetFetch">["groups"][number];
type Asked = NonNullable<Question["topics"]>;
type Results = TopicResultOf<"OffsetFetch">[];

function everythingIn(offsets: GroupOffsets, topics: Topics): Asked {
  return [...offsets.byTopic].flatMap(([topicId, partitions]) => {
    const name = topics.findById(topicId)?.name;
    return name === undefined ? [] : { name, partitions: [...partitions.keys()] };
  });
}

/**
 * A partition with no offset gets -1 and no error, even if it does not exist. One with metadata is answered once,
 * since four bytes of the request would buy thousands.
 */
function lookUp(offsets: GroupOffsets, topics: Topics, asked: Asked, requireStable: boolean): Results {
  const seen = new Set<Committed>();
  const isFirstMention = (committed: Committed | undefined): boolean =>
    !committed?.metadata || seen.size < seen.add(committed).size;
  return asked.map(({ name, partitions }) => {
    const topic = topics.find(name);
    return {
      name,
      partitions: partitions
        .filter((index) => isFirstMention(topic && offsets.get(topic.id, index)))
        .map((index) =>
          requireStable && topic && offsets.hasPending(topic.id, index)
            ? { index, errorCode: ERROR.UNSTABLE_OFFSET_COMMIT }
            : { index, ...(topic && offsets.get(topic.id, index)) },
        ),
    };
  });
}

export function offsetFetch(coordinator: GroupCoordinator): Handler<"OffsetFetch"> {
  return async (request, { node, version }) => {
    const { topics } = node.broker;

    async function answer(
      question: Question,
    ): Promise<{ groupId: string; topics: Results; errorCode: number }> {
      const { groupId, memberId, memberEpoch: generation } = question;
      try {
        const found = await coordinator.run(groupId, ({ membership, offsets }) => {
          if (membership.type === "consumer" && memberId !== null && generation >= 0) {
            membership.checkCommit({ memberId, instanceId: null, generation }, false);
          }
          return lookUp(
            offsets,
            topics,
            question.topics ?? everythingIn(offsets, topics),
            request.requireStable,
          );
        });
        return { groupId, topics: found, errorCode: ERROR.NONE };
      } catch (error) {
        const { errorCode } = coordinatorRefusalOf(error);
        // Version 1 has no error code but the partitions' own.
        const refused = ((version < 2 && question.topics) || []).map(({ name, partitions }) => ({
          name,
          partitions: partitions.map((index) => ({ index, errorCode })),
        }));
        return { groupId, topics: refused, errorCode };
      }
    }

    if (version < 8) return answer({ ...request, memberId: null, memberEpoch: -1 });
    // A group that is named again and again would multiply the answer at no cost to the request.
    const seen = new Set<string>();
    const questions = request.groups.filter(({ groupId }) => seen.size < seen.add(groupId).size);
    return { groups: await startEach(questions, answer) };
  };
}

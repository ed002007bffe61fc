import type { Handlers } from "../../context";
import { ERROR } from "../../errors";
import { startEach } from "../../handlers/each";
import type { GroupCoordinator } from "../coordinator";
import { coordinatorRefusalOf, GROUP_NOT_EMPTY, GROUP_NOT_FOUND, NO_GROUP_ID } from "../refusals";
import { hasPartition } from "./offset-commit";

export function deletionHandlers(coordinator: GroupCoordinator): Handlers<"DeleteGroups" | "OffsetDelete"> {
  async function deleteGroup(groupId: string): Promise<{ groupId: string; errorCode: number }> {
    const refusal = await coordinator
      .run(groupId, (group) => {
        if (group.isBlank) throw GROUP_NOT_FOUND;
        group.delete();
      })
      .catch(coordinatorRefusalOf);
    return { groupId, errorCode: refusal ? refusal.errorCode : ERROR.NONE };
  }

  return {
    DeleteGroups: async ({ groupIds }) => ({ results: await startEach(new Set(groupIds), deleteGroup) }),

    OffsetDelete: ({ groupId, topics }, { node }) =>
      coordinator
        .run(groupId, (group) => {
          if (groupId === "") throw NO_GROUP_ID;
          if (group.isBlank) throw GROUP_NOT_FOUND;
          const subscribed = group.membership.subscribedTopics();
          if (!subscribed) throw GROUP_NOT_EMPTY;
          const remove = (name: string, index: number): number => {
            const topic = node.broker.topics.find(name);
            if (!hasPartition(topic, index)) return ERROR.UNKNOWN_TOPIC_OR_PARTITION;
            if (subscribed.has(name)) return ERROR.GROUP_SUBSCRIBED_TO_TOPIC;
            group.offsets.delete(topic.id, index);
            return ERROR.NONE;
          };
          return {
            topics: topics.map(({ name, partitions }) => ({
              name,
              partitions: partitions.map(({ index }) => ({ index, errorCode: remove(name, index) })),
            })),
          };
        })
        .catch(coordinatorRefusalOf),
  };
}

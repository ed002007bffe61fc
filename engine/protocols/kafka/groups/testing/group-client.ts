import { subscriptionTo } from "./subscription";

/** Requests for one group, over a raw client. */
export function groupClient(client, groupId = "g") {
  const joinRequest = (fields) => ({
    groupId,
    sessionTimeoutMs: 600_000,
    rebalanceTimeoutMs: 600_000,
    protocolType: "consumer",
    protocols: [{ name: "range", metadata: subscriptionTo("t") }],
    ...fields,
  });
  return {
    joinRequest,
    /** As the only member. */
    async joinClassic(fields = {}) {
      const { memberId, generation } = await client.call("JoinGroup", joinRequest(fields), 3);
      const member = { groupId, memberId, generation };
      await client.call("SyncGroup", {
        ...member,
        assignments: [{ memberId, assignment: Buffer.from("mine") }],
      });
      return member;
    },
    joinConsumer: (fields = {}, version = 1) =>
      client.call(
        "ConsumerGroupHeartbeat",
        { groupId, memberId: "m", rebalanceTimeoutMs: 600_000, topicNames: ["t"], owned: [], ...fields },
        version,
      ),
    /** Returns the error code. */
    async commit(offset, { name = "t", partition = {}, version, ...fields } = {}) {
      const topics = [{ name, partitions: [{ offset, ...partition }] }];
      return (await client.call("OffsetCommit", { groupId, topics, ...fields }, version)).topics[0]
        .partitions[0].errorCode;
    },
    /** Every offset, by `topic/partition`. */
    async offsets() {
      const { topics, errorCode } = await client.call("OffsetFetch", { groupId, topics: null }, 7);
      if (errorCode !== 0) return { errorCode };
      return Object.fromEntries(
        topics.flatMap(({ name, partitions }) =>
          partitions.map(({ index, offset }) => [`${name}/${index}`, offset]),
        ),
      );
    },
  };
}

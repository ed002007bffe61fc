import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { startEtcd } from "../../testing/etcd";
import { ERROR } from "./errors";
import { startKafkaCluster } from "./testing/kafka-cluster";
import { batchOf, startKafka, valuesIn } from "./testing/kafka-fixture";
import { connectRawClient } from "./testing/raw-client";

const etcd = await startEtcd();
afterAll(() => etcd.stop());

const inT = (partition = {}) => ({ topics: [{ name: "t", partitions: [partition] }] });
const ask = async (client, api, partition, version) =>
  (await client.call(api, inT(partition), version)).topics[0].partitions[0];
const describe = (client, name = "t", version = undefined) =>
  client.call("Metadata", { topics: [{ name }] }, version);

async function withTopic(topic = {}, options = {}) {
  const kafka = await startKafkaCluster({ etcd, ...options });
  const { topics } = await kafka.dial(1).call("CreateTopics", { topics: [{ name: "t", ...topic }] });
  expect(topics[0].errorCode).toBe(0);
  await kafka.cluster.whenWhole();
  const { broker, partition } = await kafka.cluster.leaderOf("t");
  const leader = broker.nodeId;
  return { ...kafka, created: topics[0], partition, leader, others: [1, 2, 3].filter((id) => id !== leader) };
}

test("every node gives the same metadata, and a follower refers clients to the leader", async () => {
  const { dial, listeners, created, partition, leader, others } = await withTopic();
  const { replicas, leaderEpoch } = partition.replicaState;
  expect([created.replicationFactor, replicas.length]).toEqual([3, 3]);
  for (const nodeId of [1, 2, 3]) {
    expect(await describe(dial(nodeId))).toMatchObject({
      brokers: [1, 2, 3].map((id) => ({ nodeId: id, port: listeners.get(id).port })),
      topics: [
        {
          topicId: created.topicId,
          partitions: [{ errorCode: 0, leader, leaderEpoch, replicas, offlineReplicas: [] }],
        },
      ],
    });
  }
  const follower = dial(others[0]);
  const referral = {
    errorCode: ERROR.NOT_LEADER_OR_FOLLOWER,
    currentLeader: { nodeId: leader, leaderEpoch },
  };
  expect(await follower.call("Produce", { acks: -1, ...inT({ records: batchOf(["a"]) }) })).toMatchObject({
    ...inT(referral),
    leaderAddresses: [{ nodeId: leader, port: listeners.get(leader).port }],
  });
  expect(await follower.fetch("t", 0, { maxWaitMs: 25_000 })).toMatchObject(referral);
  for (const api of ["ListOffsets", "OffsetForLeaderEpoch", "DeleteRecords"]) {
    expect((await ask(follower, api)).errorCode).toBe(ERROR.NOT_LEADER_OR_FOLLOWER);
  }
});

test.each(["segment", "kv", "memory"])(
  "a handover ends long polls, and epochs agree afterwards (%s)",
  async (engine) => {
    const { cluster, dial, partition, leader } = await withTopic({
      configs: [{ name: "storage.engine", value: engine }],
    });
    const oldEpoch = partition.replicaState.leaderEpoch;
    await dial(leader).produce("t", batchOf(["a", "b"]));
    const polls = [-1, 0].map((sessionEpoch) =>
      dial(leader).fetch("t", 2, { maxWaitMs: 25_000, sessionEpoch }),
    );
    await dial(leader).call("ApiVersions");
    await cluster.node(leader).cluster.handOver();
    for (const poll of polls) expect((await poll).errorCode).toBe(ERROR.NOT_LEADER_OR_FOLLOWER);

    const next = await cluster.leaderOf("t");
    const { leaderEpoch } = next.partition.replicaState;
    const client = dial(next.broker.nodeId);
    expect(await ask(client, "OffsetForLeaderEpoch", { epoch: oldEpoch })).toMatchObject({
      epoch: oldEpoch,
      endOffset: 2,
    });
    expect((await client.produce("t", batchOf(["c"], { timestamps: [2000] }))).baseOffset).toBe(2);
    expect(await ask(client, "OffsetForLeaderEpoch", { epoch: oldEpoch })).toMatchObject({
      epoch: oldEpoch,
      endOffset: 2,
    });
    expect(await ask(client, "OffsetForLeaderEpoch", { epoch: leaderEpoch })).toMatchObject({
      epoch: leaderEpoch,
      endOffset: 3,
    });
    const epochs = [];
    for (const timestamp of [-2, 1000, 2000, -1])
      epochs.push((await ask(client, "ListOffsets", { timestamp })).leaderEpoch);
    expect(epochs).toEqual([oldEpoch, oldEpoch, leaderEpoch, leaderEpoch]);

    const fetch = (offset, more) => client.fetch("t", offset, { maxWaitMs: 25_000, partition: more });
    expect(await fetch(2, { currentLeaderEpoch: oldEpoch })).toMatchObject({
      errorCode: ERROR.FENCED_LEADER_EPOCH,
      currentLeader: { leaderEpoch },
    });
    expect(await valuesIn(await fetch(2, { lastFetchedEpoch: oldEpoch }))).toEqual(["c"]);
    expect((await fetch(3, { lastFetchedEpoch: oldEpoch })).divergingEpoch).toEqual({
      epoch: oldEpoch,
      endOffset: 2,
    });
  },
);

test("a stopped node is an offline replica, and takes min.insync.replicas and its own partitions with it", async () => {
  const { cluster, dial, stop, leader, others } = await withTopic({
    configs: [{ name: "min.insync.replicas", value: "3" }],
  });
  const client = dial(leader);
  await client.call("CreateTopics", {
    topics: [{ name: "single", partitionCount: 3, replicationFactor: 1 }],
  });
  await cluster.whenWhole();
  const { leader: gone } = (await describe(client, "single")).topics[0].partitions.find((each) =>
    others.includes(each.leader),
  );
  await stop(gone);
  await expect.poll(async () => (await describe(client)).topics[0].partitions[0].isr).not.toContain(gone);
  const { brokers, topics } = await describe(client);
  expect([brokers.length, topics[0].partitions[0].offlineReplicas]).toEqual([2, [gone]]);
  expect((await describe(client, "single")).topics[0].partitions).toContainEqual(
    expect.objectContaining({ errorCode: ERROR.LEADER_NOT_AVAILABLE, leader: -1, offlineReplicas: [gone] }),
  );
  expect((await client.produce("t", batchOf(["a"]))).errorCode).toBe(ERROR.NOT_ENOUGH_REPLICAS);
  const configs = [{ name: "min.insync.replicas", value: "2" }];
  await client.call("IncrementalAlterConfigs", { resources: [{ type: 2, name: "t", configs }] });
  expect(await client.produce("t", batchOf(["a"]))).toMatchObject({ errorCode: 0, baseOffset: 0 });
});

test("a client is sent only to nodes that have its listener", async () => {
  const furtherOf = (nodeId) =>
    nodeId === 3 ? [] : [{ port: 0, advertisedHost: `node-${nodeId}.example`, advertisedPort: 19092 }];
  const { listeners } = await withTopic({ partitionCount: 6 }, { furtherOf });
  const client = connectRawClient(listeners.get(1).furtherPorts[0]);
  const { brokers, topics } = await describe(client);
  expect(brokers.map(({ host, port }) => `${host}:${port}`)).toEqual([
    "node-1.example:19092",
    "node-2.example:19092",
  ]);
  const outcomes = new Set(topics[0].partitions.map(({ leader, errorCode }) => `${leader} ${errorCode}`));
  expect(outcomes).toEqual(new Set(["1 0", "2 0", `-1 ${ERROR.LISTENER_NOT_FOUND}`]));
});

test("clients of all nodes create one topic together, also while the catalog fails over", async () => {
  const { cluster, dial, stop } = await startKafkaCluster({ etcd });
  async function idOnceMade(client, name) {
    for (;;) {
      const [{ errorCode, topicId }] = (await describe(client, name)).topics;
      if (errorCode === 0) return topicId;
      expect(errorCode).toBe(ERROR.LEADER_NOT_AVAILABLE);
    }
  }
  const idsFrom = (nodeIds, name) =>
    Promise.all([...nodeIds, ...nodeIds].map((id) => idOnceMade(dial(id), name)));
  expect(new Set(await idsFrom([1, 2, 3], "calm")).size).toBe(1);

  const { leader } = cluster.node(1).cluster.stateOf(1);
  const stopping = stop(leader);
  expect(
    new Set(
      await idsFrom(
        [1, 2, 3].filter((id) => id !== leader),
        "rough",
      ),
    ).size,
  ).toBe(1);
  await stopping;
});

test("a starting leader gives out no offsets, and a fetch waits for it", async () => {
  const { broker, topic, client, dial } = await startKafka();
  const role = vi.spyOn(Object.getPrototypeOf(broker.topics.partition(topic, 0)), "role", "get");
  try {
    role.mockReturnValue("starting");
    expect((await ask(client, "ListOffsets", { timestamp: -1 })).errorCode).toBe(ERROR.OFFSET_NOT_AVAILABLE);
    expect((await ask(client, "ListOffsets", { timestamp: -1 }, 4)).errorCode).toBe(
      ERROR.LEADER_NOT_AVAILABLE,
    );
    expect(await client.fetch("t", 0)).toMatchObject({
      errorCode: ERROR.NOT_LEADER_OR_FOLLOWER,
      highWatermark: -1,
    });
    const poll = client.fetch("t", 0, { maxWaitMs: 25_000 });
    await dial().call("ApiVersions");
    role.mockRestore();
    await dial().produce("t", batchOf(["a"]));
    expect(await valuesIn(await poll)).toEqual(["a"]);
  } finally {
    role.mockRestore();
  }
});

test.each([
  ["NODE_UNREACHABLE", ERROR.NOT_CONTROLLER],
  ["LEADER_NOT_READY", ERROR.NOT_CONTROLLER],
  ["NOT_ENOUGH_REPLICAS", ERROR.NOT_CONTROLLER],
  ["OUTCOME_UNKNOWN", ERROR.REQUEST_TIMED_OUT],
])(
  "a catalog that fails with %s gives each request the error that its clients retry",
  async (code, adminCode) => {
    const { broker, client } = await startKafka();
    for (const method of ["create", "change", "delete"])
      vi.spyOn(broker.topics, method).mockRejectedValue(new BrokerError(code, "Not now"));
    const codeOf = async (api, topic) => (await client.call(api, { topics: [topic] })).topics[0].errorCode;
    expect(await codeOf("Metadata", { name: "new" })).toBe(ERROR.LEADER_NOT_AVAILABLE);
    expect(await codeOf("CreateTopics", { name: "new" })).toBe(adminCode);
    expect(await codeOf("CreatePartitions", { name: "t", count: 2 })).toBe(adminCode);
    expect(await codeOf("DeleteTopics", { name: "t" })).toBe(adminCode);
  },
);

test("a node that is behind on the catalog denies no topic, and lists none", async () => {
  const { broker, client } = await startKafka();
  vi.spyOn(broker.cluster, "knowsTopics", "get").mockReturnValue(false);
  const { topics } = await client.call("Metadata", {
    topics: [{ name: "t" }, { name: "u" }],
    allowAutoTopicCreation: false,
  });
  expect(topics.map(({ errorCode }) => errorCode)).toEqual([0, ERROR.LEADER_NOT_AVAILABLE]);
  await expect(client.call("Metadata")).rejects.toThrow(/closed/);
});

test("a write waits out a short handover in its place, and is refused after a long one", async () => {
  const { broker, topic, client } = await startKafka({ settings: { timestampType: "append" } });
  const append = vi.spyOn(Object.getPrototypeOf(broker.topics.partition(topic, 0)), "append");
  onTestFinished(() => append.mockRestore());
  const notReady = (_batch, _protocol, listener) =>
    listener.onAppendFailed(0, new BrokerError("LEADER_NOT_READY", "Not yet"));
  append.mockImplementationOnce(notReady);
  const answers = await Promise.all([..."ab"].map((value) => client.produce("t", batchOf([value]))));
  expect(answers.map(({ baseOffset }) => baseOffset)).toEqual([0, 1]);
  expect(await valuesIn(await client.fetch("t", 0))).toEqual(["a", "b"]);
  append.mockImplementation(notReady);
  expect((await client.produce("t", batchOf(["c"]))).errorCode).toBe(ERROR.NOT_LEADER_OR_FOLLOWER);
});

test("a partition's epoch rises when it leaves its shared group, since clients ignore a lower one", async () => {
  const { cluster, dial, leader } = await withTopic({ configs: [{ name: "storage.engine", value: "kv" }] });
  await dial(leader).produce("t", batchOf(["a"]));
  await cluster.node(leader).cluster.handOver();
  const { broker, partition } = await cluster.leaderOf("t");
  const { id, leaderEpoch } = partition.replicaState;
  const poll = dial(broker.nodeId).fetch("t", 1, {
    maxWaitMs: 25_000,
    sessionEpoch: 0,
    partition: { currentLeaderEpoch: leaderEpoch },
  });
  const configs = [{ name: "min.insync.replicas", value: "1" }];
  await dial(broker.nodeId).call("IncrementalAlterConfigs", { resources: [{ type: 2, name: "t", configs }] });
  await expect.poll(() => partition.replicaState.id).not.toBe(id);
  expect(partition.replicaState.leaderEpoch).toBeGreaterThan(leaderEpoch);
  expect([ERROR.FENCED_LEADER_EPOCH, ERROR.NOT_LEADER_OR_FOLLOWER]).toContain((await poll).errorCode);
});

test("a leader that hears neither etcd nor a follower serves no reads, since it may have been replaced", async () => {
  const { cluster, dial, leader, others } = await withTopic({}, { etcd: undefined });
  const client = dial(leader);
  const broker = cluster.node(leader);
  await client.produce("t", batchOf(["a"]));
  await cluster.etcd.kill();
  await expect.poll(() => broker.cluster.coordinatorReachable).toBe(false);
  expect((await client.fetch("t", 0)).errorCode).toBe(ERROR.NONE);

  await cluster.stop(others[0]);
  await expect.poll(async () => (await client.fetch("t", 0)).errorCode).toBe(ERROR.NOT_LEADER_OR_FOLLOWER);
  expect((await ask(client, "ListOffsets")).errorCode).toBe(ERROR.NOT_LEADER_OR_FOLLOWER);
  expect((await describe(client)).topics[0].partitions[0].errorCode).toBe(ERROR.LEADER_NOT_AVAILABLE);

  await cluster.etcd.restart();
  await expect.poll(async () => (await client.fetch("t", 0)).errorCode).toBe(ERROR.NONE);
});

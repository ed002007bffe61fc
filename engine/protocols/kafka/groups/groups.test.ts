import { expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { silentLogger } from "../../../common/logger";
import { restart } from "../../../testing/broker";
import { ERROR } from "../errors";
import { startKafkaListener } from "../listener";
import { startKafkaCluster } from "../testing/kafka-cluster";
import { startKafka, versionsOf } from "../testing/kafka-fixture";
import { connectRawClient } from "../testing/raw-client";
import { GroupCoordinator } from "./coordinator";
import { OFFSET_RETENTION_MS } from "./group";
import { coordinatorRefusalOf, MAX_GROUP_BYTES } from "./refusals";
import { groupClient } from "./testing/group-client";

async function reopen({ broker, listener }) {
  await listener.close();
  const host = "127.0.0.1";
  const options = { host, port: 0, advertisedHost: host, logger: silentLogger, onFetched() {} };
  const next = await startKafkaListener({ ...options, broker: await restart(broker) });
  onTestFinished(() => next.close());
  return connectRawClient(next.port);
}

test("a node stores nothing for groups until one is looked for, in any version", async () => {
  const { broker, client, listener } = await startKafka();
  expect(await client.call("ListGroups")).toMatchObject({ errorCode: 0, groups: [] });
  expect(broker.topics.find("groups", "internal")).toBeUndefined();
  for (const version of versionsOf("FindCoordinator")) {
    const answer = await client.call("FindCoordinator", { key: "g", keys: ["g"] }, version);
    expect(answer.coordinators[0] ?? answer).toMatchObject({ errorCode: 0, nodeId: 1, port: listener.port });
  }
  expect((await client.call("FindCoordinator", { keyType: 9 }, 3)).errorCode).toBe(ERROR.INVALID_REQUEST);
});

test("every version commits and fetches, and a partition with no offset gets -1", async () => {
  const { client } = await startKafka({ partitions: 2 });
  const topics = [
    { name: "t", partitions: [0, 1] },
    { name: "absent", partitions: [0] },
  ];
  for (const version of versionsOf("OffsetCommit")) {
    const offset = 2 ** 40 + version;
    expect(
      await groupClient(client).commit(offset, { version, partition: { metadata: "é", leaderEpoch: 3 } }),
    ).toBe(0);
    for (const fetchVersion of versionsOf("OffsetFetch")) {
      const answer = await client.call(
        "OffsetFetch",
        { groupId: "g", topics, groups: [{ groupId: "g", topics }] },
        fetchVersion,
      );
      expect((answer.groups[0] ?? answer).topics.flatMap(({ partitions }) => partitions)).toMatchObject([
        { offset, metadata: "é", leaderEpoch: version >= 6 && fetchVersion >= 5 ? 3 : -1 },
        { offset: -1, errorCode: 0 },
        { offset: -1, errorCode: 0 },
      ]);
    }
  }
});

test("a request that is refused leaves no group behind", async () => {
  const { client } = await startKafka();
  const { commit, joinRequest, joinConsumer } = groupClient(client);
  const join = async (fields) => (await client.call("JoinGroup", joinRequest(fields))).errorCode;
  const beat = async (fields) => (await joinConsumer(fields)).errorCode;
  const refusals = [
    [() => commit(1, { name: "absent" }), "UNKNOWN_TOPIC_OR_PARTITION"],
    [() => commit(1, { partition: { index: 1 } }), "UNKNOWN_TOPIC_OR_PARTITION"],
    [() => commit(1, { partition: { metadata: "x".repeat(4_097) } }), "OFFSET_METADATA_TOO_LARGE"],
    [() => commit(2 ** 60), "OFFSET_OUT_OF_RANGE"],
    [() => commit(1, { generation: 1, version: 8 }), "ILLEGAL_GENERATION"],
    [() => join({ groupId: "" }), "INVALID_GROUP_ID"],
    [() => join({ groupId: "g".repeat(501) }), "INVALID_GROUP_ID"],
    [() => beat({ groupId: "g".repeat(501) }), "INVALID_GROUP_ID"],
    [() => commit(1, { groupId: "g".repeat(501) }), "INVALID_GROUP_ID"],
    [() => join({ sessionTimeoutMs: 5_999 }), "INVALID_SESSION_TIMEOUT"],
    [() => join({ memberId: "stranger" }), "UNKNOWN_MEMBER_ID"],
    [() => beat({ assignor: "constructor" }), "UNSUPPORTED_ASSIGNOR"],
    [() => beat({ topicNames: null }), "INVALID_REQUEST"],
    [() => beat({ memberEpoch: 3 }), "UNKNOWN_MEMBER_ID"],
    [() => beat({ topicPattern: "(a" }), "INVALID_REGULAR_EXPRESSION"],
    [() => beat({ topicPattern: ".{1000}".repeat(500) }), "INVALID_REGULAR_EXPRESSION"],
  ];
  for (const [request, name] of refusals) expect(await request(), `${request}`).toBe(ERROR[name]);
  expect((await client.call("ListGroups")).groups).toEqual([]);
});

test("what is too large to store is refused, so the other groups of its shard go on", async () => {
  const { client } = await startKafka();
  const [classic, consumer] = ["classic", "consumer"].map((id) => groupClient(client, id));
  const half = Buffer.alloc(MAX_GROUP_BYTES / 2);
  const large = { protocolType: "connect", protocols: [{ name: "p", metadata: half }] };
  const member = await classic.joinClassic(large);
  const join = (fields) => client.call("JoinGroup", classic.joinRequest({ ...large, ...fields }));
  expect((await join()).errorCode).toBe(ERROR.GROUP_MAX_SIZE_REACHED);
  const { generation, errorCode } = await join(member);
  expect(errorCode).toBe(0);
  const assignments = Array(3).fill({ memberId: member.memberId, assignment: half });
  expect((await client.call("SyncGroup", { ...member, generation, assignments })).errorCode).toBe(
    ERROR.GROUP_MAX_SIZE_REACHED,
  );

  const topicNames = Array.from({ length: 600 }, (_, at) => `${at}`.padEnd(16_000));
  const beat = async (memberId) => (await consumer.joinConsumer({ memberId, topicNames })).errorCode;
  expect([await beat("a"), await beat("a"), await beat("b")]).toEqual([0, 0, ERROR.GROUP_MAX_SIZE_REACHED]);
});

test("an offset's metadata is sent once, however often a request asks for it", async () => {
  const { client } = await startKafka();
  await groupClient(client).commit(1, { partition: { metadata: "x".repeat(4_096) } });
  const topics = Array(3).fill({ name: "t", partitions: [0, 0] });
  const { groups } = await client.call("OffsetFetch", { groups: Array(3).fill({ groupId: "g", topics }) });
  expect(groups.flatMap((group) => group.topics.flatMap(({ partitions }) => partitions))).toHaveLength(1);
});

test("a pattern matches whole names, without backtracking, and finds a topic that comes later", async () => {
  const { broker, client } = await startKafka();
  const create = (name) => broker.topics.create({ name, storage: "kv" });
  await Promise.all(["a".repeat(200), "aab", "aabc"].map(create));
  const { joinConsumer } = groupClient(client);
  const { memberEpoch, assignment } = await joinConsumer({ topicNames: [], topicPattern: "(a+)+b" });
  expect(assignment.topics).toHaveLength(1);
  await create("ab");
  await expect
    .poll(async () => (await joinConsumer({ memberEpoch, topicNames: null })).assignment.topics)
    .toHaveLength(2);
});

test("members of both protocols and of an opaque type, and their offsets, outlast a restart", async () => {
  const kafka = await startKafka();
  const ids = ["a:1", "a", "😀:"];
  const [classic, connect, consumer] = ids.map((id) => groupClient(kafka.client, id));
  const member = await classic.joinClassic();
  await classic.commit(5, member);
  await connect.joinClassic({
    protocolType: "connect",
    protocols: [{ name: "sessioned", metadata: Buffer.from([255]) }],
  });
  const { memberEpoch } = await consumer.joinConsumer({ topicPattern: "t.*", topicNames: [] });
  const describe = (client) =>
    Promise.all(
      ["DescribeGroups", "ConsumerGroupDescribe"].map((name) => client.call(name, { groupIds: ids })),
    );
  const before = await describe(kafka.client);
  expect(before.map(({ groups }) => groups.map(({ state }) => state))).toEqual([
    ["Stable", "Stable", "Dead"],
    ["", "", "Stable"],
  ]);

  const client = await reopen(kafka);
  expect(await describe(client)).toEqual(before);
  expect((await client.call("Heartbeat", member)).errorCode).toBe(0);
  expect(await groupClient(client, ids[0]).offsets()).toEqual({ "t/0": 5 });
  expect(await groupClient(client, ids[2]).commit(1, { memberId: "m", generation: memberEpoch })).toBe(0);
  const { groups } = await client.call("ListGroups", { states: ["stable"], types: ["Classic"] });
  expect(groups.map(({ protocolType }) => protocolType).sort()).toEqual(["connect", "consumer"]);
  expect((await client.call("OffsetDelete", { groupId: "a" })).errorCode).toBe(ERROR.NON_EMPTY_GROUP);
});

test("a group changes protocol only while it is empty, and keeps its offsets", async () => {
  const { client } = await startKafka();
  const group = groupClient(client);
  const member = await group.joinClassic();
  await group.commit(7, member);
  expect((await group.joinConsumer()).errorMessage).toMatch(/classic protocol/);
  await client.call("LeaveGroup", member, 0);
  expect((await group.joinConsumer({ memberId: "" }, 0)).memberId).not.toBe("");
  expect((await client.call("JoinGroup", group.joinRequest())).errorCode).toBe(
    ERROR.INCONSISTENT_GROUP_PROTOCOL,
  );
  expect(await group.offsets()).toEqual({ "t/0": 7 });
});

test("a join that waits is answered when the node stops", async () => {
  const { client, dial, listener } = await startKafka();
  const group = groupClient(client);
  const member = await group.joinClassic();
  const waiting = dial().call("JoinGroup", group.joinRequest(), 3);
  await expect
    .poll(async () => (await client.call("Heartbeat", member)).errorCode)
    .toBe(ERROR.REBALANCE_IN_PROGRESS);
  await listener.close();
  expect((await waiting).errorCode).toBe(ERROR.NOT_COORDINATOR);
});

test("offsets go with their topic and with their group, for good", async () => {
  const kafka = await startKafka();
  const { broker, client, topic } = kafka;
  await broker.topics.create({ name: "kept" });
  const [first, second] = ["first", "second"].map((id) => groupClient(client, id));
  for (const group of [first, second]) for (const name of ["t", "kept"]) await group.commit(3, { name });
  await broker.topics.delete(topic);
  await broker.topics.create({ name: "t" });
  expect(await first.offsets()).toEqual({ "kept/0": 3 });
  const { results } = await client.call("DeleteGroups", { groupIds: ["second", "absent"] });
  expect(results.map(({ errorCode }) => errorCode)).toEqual([0, ERROR.GROUP_ID_NOT_FOUND]);
  const reopened = await reopen(kafka);
  expect(await groupClient(reopened, "first").offsets()).toEqual({ "kept/0": 3 });
  expect((await reopened.call("ListGroups")).groups).toMatchObject([{ groupId: "first", state: "Empty" }]);
});

test.each(["committed", "pending"])(
  "a new coordinator that has yet to hear of a topic keeps its %s offset",
  async (kind) => {
    const { broker, client, listener, topic } = await startKafka();
    const marker = { producerId: 1, producerEpoch: 0, number: 1, commits: true };
    const committed = { offset: 3, leaderEpoch: 0, metadata: "", committedAt: Date.now(), expiresAt: 0 };
    if (kind === "committed") await groupClient(client).commit(3);
    else
      await listener.services.groups.run("g", ({ offsets }) =>
        offsets.setPending({ ...marker, topicId: topic.id, index: 0, committed }),
      );
    await listener.close();
    const lagging = vi.spyOn(broker.topics, "findById").mockReturnValue(undefined);
    const catchUp = vi.spyOn(broker.topics, "catchUp").mockRejectedValue(new Error("No leader"));
    const coordinator = new GroupCoordinator(broker, silentLogger);
    onTestFinished(() => coordinator.close());
    const offset = () =>
      coordinator.run("g", ({ offsets }) => {
        offsets.endTransaction(marker);
        return offsets.get(topic.id, 0)?.offset;
      });
    expect(await offset().catch(coordinatorRefusalOf)).toMatchObject({
      errorCode: ERROR.COORDINATOR_LOAD_IN_PROGRESS,
    });
    await coordinator.expire(Date.now());
    catchUp.mockImplementation(async () => lagging.mockRestore());
    await expect.poll(offset).toBe(3);
  },
);

test("while the disk refuses writes, commits can be retried and members keep their place", async () => {
  const { broker, client, listener } = await startKafka();
  const group = groupClient(client);
  const member = await group.joinClassic();
  await group.commit(1, member);
  const full = vi.spyOn(broker.storage.diskGuard, "admit").mockImplementation(() => {
    throw new BrokerError("DISK_FULL", "Full");
  });
  expect(await group.commit(2, member)).toBe(ERROR.COORDINATOR_NOT_AVAILABLE);
  await expect.poll(() => group.offsets()).toEqual({ "t/0": 1 });
  full.mockRestore();
  expect(await group.commit(2, member)).toBe(0);

  vi.spyOn(listener.services.groups.table, "loadedStateOf").mockReturnValue(undefined);
  vi.spyOn(listener.services.groups.table, "stateOf").mockRejectedValue(
    new BrokerError("LEADER_NOT_READY", "Loading"),
  );
  const codeOf = async (name) => (await client.call(name, member)).errorCode;
  expect([await codeOf("Heartbeat"), await codeOf("SyncGroup"), await group.commit(3, member)]).toEqual([
    0,
    ERROR.REBALANCE_IN_PROGRESS,
    ERROR.COORDINATOR_LOAD_IN_PROGRESS,
  ]);
});

test("an offset expires a week after anyone needed it, or when its client asked", async () => {
  const { broker, client, listener } = await startKafka();
  await broker.topics.create({ name: "dropped" });
  const [active, simple, brief] = ["active", "simple", "brief"].map((id) => groupClient(client, id));
  const member = await active.joinClassic();
  for (const name of ["t", "dropped"]) await active.commit(1, { ...member, name });
  await simple.commit(1);
  await brief.commit(1, { retentionMs: 1_000, version: 2 });
  const after = async (ms) => {
    await listener.services.groups.expire(Date.now() + ms);
    return Promise.all([active, simple, brief].map(async (group) => Object.keys(await group.offsets())));
  };
  expect(await after(OFFSET_RETENTION_MS / 2)).toEqual([["t/0", "dropped/0"], ["t/0"], []]);
  expect(await after(OFFSET_RETENTION_MS)).toEqual([["t/0"], [], []]);
  await client.call("LeaveGroup", member, 0);
  expect(await after(OFFSET_RETENTION_MS / 2)).toEqual([["t/0"], [], []]);
  await after(OFFSET_RETENTION_MS);
  expect((await client.call("ListGroups")).groups).toEqual([]);
});

test("in a cluster all nodes name one coordinator, and its successor loads the group unasked", async () => {
  const { cluster, dial, stop, listeners } = await startKafkaCluster({
    furtherOf: (id) => [{ port: 0, advertisedHost: `outside-${id}` }],
  });
  await cluster.node(1).topics.create({ name: "t" });
  const locate = async (client) => (await client.call("FindCoordinator", { keys: ["g"] })).coordinators[0];
  await Promise.all([1, 2, 3].map((id) => locate(dial(id))));
  await cluster.whenWhole();
  const { nodeId } = await locate(dial(1));
  const otherId = (nodeId % 3) + 1;
  expect(await locate(connectRawClient(listeners.get(otherId).furtherPorts[0]))).toMatchObject({
    nodeId,
    host: `outside-${nodeId}`,
  });
  expect(await groupClient(dial(otherId)).commit(1)).toBe(ERROR.NOT_COORDINATOR);
  const group = groupClient(dial(nodeId));
  await expect.poll(() => group.offsets()).toEqual({});
  const member = await group.joinClassic();
  expect(await group.commit(9, member)).toBe(0);

  // An offset of a deleted topic makes the successor ask the catalog's leader whether it is really gone.
  await cluster.node(nodeId).topics.create({ name: "gone" });
  expect(await group.commit(1, { ...member, name: "gone" })).toBe(0);
  await cluster.node(nodeId).topics.delete(cluster.node(nodeId).topics.find("gone"));

  await stop(nodeId);
  const holders = () =>
    [...listeners].filter(([, { services }]) =>
      services.groups.table.states().some(({ groups }) => groups.has("g")),
    );
  await expect.poll(() => holders().length).toBe(1);
  const successor = dial(holders()[0][0]);
  expect((await successor.call("Heartbeat", member)).errorCode).toBe(0);
  expect(await groupClient(successor).offsets()).toEqual({ "t/0": 9 });
});

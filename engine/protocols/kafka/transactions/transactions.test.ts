import { expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { isMarker } from "../../../records/batch-header";
import { LocalPartition } from "../../../topics/local-partition";
import { ERROR } from "../errors";
import { groupClient } from "../groups/testing/group-client";
import { ID_EXPIRY_MS } from "./producer";
import { RestartableNode } from "./testing/restartable-node";
import { committedValues, offsetOf, RawProducer } from "./testing/transactional-client";

async function setUp() {
  const node = await new RestartableNode().start();
  await Promise.all([
    node.broker.topics.create({ name: "t" }),
    node.broker.topics.create({ name: "u", storage: "kv" }),
  ]);
  return {
    node,
    producer: await node.producer(),
    values: (name = "t") => committedValues(node.client, name),
  };
}

/** Until the spy is restored, the topic fails every marker. */
function blockMarkers(name) {
  const { append } = LocalPartition.prototype;
  return vi
    .spyOn(LocalPartition.prototype, "append")
    .mockImplementation(function (batch, protocol, listener, token) {
      if (this.topic.name !== name || !isMarker(batch))
        return append.call(this, batch, protocol, listener, token);
      listener.onAppendFailed(token, new BrokerError("NOT_ENOUGH_REPLICAS", "Blocked"));
    });
}

test("records and offsets count together or not at all", async () => {
  const { node, producer, values } = await setUp();
  for (const [value, commits] of [
    ["1", true],
    ["2", false],
    ["3", true],
  ]) {
    const before = [await values("t"), await offsetOf(node.client)];
    expect([
      await producer.send("t", value),
      await producer.send("u", value),
      await producer.sendOffset(+value),
    ]).toEqual([0, 0, 0]);
    expect([await values("t"), await offsetOf(node.client, false)]).toEqual(before);
    expect(await offsetOf(node.client)).toBe(-ERROR.UNSTABLE_OFFSET_COMMIT);
    await node.restart();
    expect(await producer.finish(commits)).toBe(0);
    expect(await offsetOf(node.client)).toBe(commits ? +value : 1);
  }
  expect([await values("t"), await values("u")]).toEqual([
    ["1", "3"],
    ["1", "3"],
  ]);
});

test("Fetch and ListOffsets obey the isolation level, and aborted transactions are listed by first offset", async () => {
  const { node, producer } = await setUp();
  const other = await node.producer("other");
  await producer.send("t", "a");
  await other.send("t", "b");
  await other.finish(false);
  const listed = async (isolationLevel, timestamp) => {
    const { topics } = await node.client.call("ListOffsets", {
      isolationLevel,
      topics: [{ name: "t", partitions: [{ timestamp }] }],
    });
    return topics[0].partitions[0].offset;
  };
  expect([await listed(0, -1), await listed(1, -1), await listed(0, 5), await listed(1, 5)]).toEqual([
    3, 0, 0, -1,
  ]);
  expect(await node.client.fetch("t", 0)).toMatchObject({
    highWatermark: 3,
    lastStableOffset: 0,
    abortedTransactions: null,
  });

  const waiting = node.client.fetch("t", 0, { isolationLevel: 1, maxWaitMs: 30_000, sessionEpoch: 0 });
  await producer.end(false);
  expect(await waiting).toMatchObject({
    lastStableOffset: 4,
    abortedTransactions: [producer, other].map(({ identity }, firstOffset) => ({
      producerId: identity.producerId,
      firstOffset,
    })),
  });
});

test("a new producer with the same id aborts the old one's transaction and fences it", async () => {
  const { node, producer, values } = await setUp();
  await producer.send("t", "old");
  await producer.sendOffset(5);
  const successor = await node.producer();
  expect(await offsetOf(node.client)).toBe(-1);
  expect([await producer.add("u"), await producer.end(true), await producer.init()]).toEqual(
    Array(3).fill(ERROR.PRODUCER_FENCED),
  );
  expect([
    (await producer.produce("t", ["x"])).errorCode,
    (await producer.produce("u", ["x"])).errorCode,
    await producer.commitOffset(6),
    (await producer.call("EndTxn", { commits: true }, 1)).errorCode,
  ]).toEqual(Array(4).fill(ERROR.INVALID_PRODUCER_EPOCH));
  await successor.send("t", "new");
  await successor.finish(true);
  expect(await values()).toEqual(["new"]);
});

test("a transaction that outlasts its timeout is aborted", async () => {
  const { node, producer, values } = await setUp();
  await producer.init(1);
  await producer.send("t", "slow");
  await expect
    .poll(async () => (await producer.produce("u", ["x"])).errorCode)
    .toBe(ERROR.INVALID_PRODUCER_EPOCH);
  expect([await producer.end(true), await producer.end(false), await producer.init()]).toEqual([
    ERROR.PRODUCER_FENCED,
    0,
    0,
  ]);
  expect([node.partition().lastStableOffset, await values()]).toEqual([node.partition().endOffset, []]);
});

test("a write to a partition or group that is in no open transaction is refused", async () => {
  const { node, producer } = await setUp();
  await producer.send("t", "a");
  expect((await producer.produce("u", ["not added"])).errorCode).toBe(ERROR.INVALID_TXN_STATE);
  expect(await producer.commitOffset(1)).toBe(ERROR.INVALID_TXN_STATE);
  await producer.finish(false);
  expect(await producer.produce("t", ["late"])).toMatchObject({
    errorCode: ERROR.INVALID_TXN_STATE,
    baseOffset: -1,
  });
  const nameless = Object.assign(new RawProducer(node.client, null), { identity: producer.identity });
  expect((await nameless.produce("u", ["x"])).errorCode).toBe(ERROR.INVALID_TXN_STATE);
  expect([node.partition().lastStableOffset, node.partition("u").endOffset]).toEqual([2, 0]);
});

test("a write whose confirmation is overtaken by the marker opens nothing", async () => {
  const { node, producer } = await setUp();
  const { confirmations } = node.listener.services.transactions;
  const ask = confirmations.ask.bind(confirmations);
  vi.spyOn(confirmations, "atOnce").mockReturnValue(undefined);
  vi.spyOn(confirmations, "ask").mockImplementation((claim) =>
    ask(claim).finally(() => producer.finish(false)),
  );
  await producer.add("t");
  expect((await producer.produce("t", ["late"], node.client)).errorCode).toBe(ERROR.INVALID_TXN_STATE);
  expect(await producer.sendOffset(1, {}, node.client)).toBe(ERROR.INVALID_TXN_STATE);
  expect([node.partition().lastStableOffset, await offsetOf(node.client)]).toEqual([1, -1]);
});

test("a batch does not pass one that was turned away while the coordinator could not confirm it", async () => {
  const { node, producer, values } = await setUp();
  await producer.add("t");
  vi.spyOn(node.listener.services.transactions.confirmations, "atOnce").mockReturnValue(undefined);
  vi.spyOn(node.broker.cluster, "call").mockRejectedValueOnce(new BrokerError("NODE_UNREACHABLE", "Down"));
  const sendBoth = async () => {
    const answers = await Promise.all(
      [0, 1].map((sequence) => producer.produce("t", [`${sequence}`], undefined, sequence)),
    );
    return answers.map(({ errorCode }) => errorCode);
  };
  expect(await sendBoth()).toEqual(Array(2).fill(ERROR.NOT_ENOUGH_REPLICAS));
  expect(await sendBoth()).toEqual([0, 0]);
  await producer.finish(true);
  expect(await values()).toEqual(["0", "1"]);

  // The batch that was turned away is not waited for long, since it may take another way.
  await producer.add("t");
  vi.mocked(node.broker.cluster.call).mockRejectedValueOnce(new BrokerError("NODE_UNREACHABLE", "Down"));
  expect((await producer.produce("t", ["2"])).errorCode).toBe(ERROR.NOT_ENOUGH_REPLICAS);
  await producer.produce("t", ["2"], node.client);
  await producer.finish(true);
  await expect.poll(() => producer.send("t", "3")).toBe(0);
});

test.each([false, true])(
  "an EndTxn that was held up does not end the next transaction (new coordinator: %s)",
  async (moves) => {
    const { node, producer, values } = await setUp();
    await producer.send("t", "first");
    const givenUp = producer.client;
    producer.client = node.dial();
    expect([await producer.end(true), await producer.end(true), await producer.end(false)]).toEqual([
      0,
      0,
      ERROR.INVALID_TXN_STATE,
    ]);
    await producer.send("t", "second");
    if (moves) {
      const shard = node.listener.services.transactions.table.findShard("id");
      shard.onWriteFailed(shard.state.writer, new Error("The tenure ends"));
      await expect.poll(() => shard.state).toBeDefined();
    }
    await expect(producer.call("EndTxn", { commits: true }, undefined, givenUp)).rejects.toThrow("closed");
    producer.client = node.dial();
    expect(await producer.finish(false)).toBe(0);
    expect(await values()).toEqual(["first"]);
  },
);

test("a commit whose markers are missing is finished after a restart, before the next transaction may write", async () => {
  const { node, producer, values } = await setUp();
  await producer.send("t", "a");
  await producer.send("u", "a");
  const blocking = blockMarkers("u");
  try {
    expect(await producer.end(true)).toBe(0);
    await expect.poll(() => values("t")).toEqual(["a"]);
    expect(await producer.add("u")).toBe(ERROR.CONCURRENT_TRANSACTIONS);
    await node.stop();
  } finally {
    blocking.mockRestore();
  }
  await node.start();
  expect([await producer.send("u", "b"), await producer.finish(false)]).toEqual([0, 0]);
  expect([await values("u"), node.partition("t").endOffset]).toEqual([["a"], 2]);
});

test("a transaction ends though one of its topics was deleted", async () => {
  const { node, producer, values } = await setUp();
  await producer.send("t", "a");
  await producer.send("u", "a");
  await node.broker.topics.delete(node.broker.topics.find("u"));
  await node.broker.topics.create({ name: "u" });
  expect([await producer.finish(true), await producer.add("t")]).toEqual([0, 0]);
  expect([await values(), node.partition("u").endOffset]).toEqual([["a"], 0]);
});

test("pending offsets are fenced by the group's generation, and give way to a later plain commit", async () => {
  const { node, producer } = await setUp();
  const group = groupClient(node.client);
  const member = await group.joinClassic();
  expect(await producer.sendOffset(1, { ...member, generation: member.generation + 1 })).toBe(
    ERROR.ILLEGAL_GENERATION,
  );
  expect(await producer.sendOffset(2, member)).toBe(0);
  expect(await group.commit(3, member)).toBe(0);
  await producer.finish(true);
  expect(await offsetOf(node.client)).toBe(3);
});

test("a group's marker that comes again leaves the next transaction's offsets pending", async () => {
  const { node, producer } = await setUp();
  await producer.sendOffset(1);
  await producer.finish(true);
  await producer.sendOffset(2);
  await node.listener.services.transactions.groupMarkers.send("g", {
    ...producer.identity,
    number: 1,
    commits: true,
  });
  await producer.finish(false);
  expect(await offsetOf(node.client)).toBe(1);
});

test("a coordinator that was replaced unawares vouches neither for a commit nor for a group's marker", async () => {
  const { node, producer } = await setUp();
  await producer.sendOffset(1);
  await producer.finish(true);
  // All that it can notice is that its writes fail.
  const failing = vi
    .spyOn(LocalPartition.prototype, "append")
    .mockImplementation((_batch, _protocol, listener, token) =>
      listener.onAppendFailed(token, new BrokerError("OUTCOME_UNKNOWN", "Cut off")),
    );
  onTestFinished(() => failing.mockRestore());
  expect.soft(await producer.end(true)).toBe(ERROR.COORDINATOR_NOT_AVAILABLE);
  const { groupMarkers } = node.listener.services.transactions;
  await expect(groupMarkers.send("g", { ...producer.identity, number: 2, commits: true })).rejects.toThrow(
    "Cut off",
  );
});

test("offsets that a replaced coordinator confirms after their marker do not stay pending", async () => {
  const { node, producer } = await setUp();
  await producer.sendOffset(1);
  await node.producer();
  vi.spyOn(node.listener.services.transactions.confirmations, "ask").mockResolvedValue(1);
  expect([await producer.commitOffset(2), await offsetOf(node.client)]).toEqual([
    ERROR.INVALID_TXN_STATE,
    -1,
  ]);
});

test("offsets whose own marker never came do not count with a later transaction", async () => {
  const { node, producer } = await setUp();
  await producer.sendOffset(1);
  const { groupMarkers } = node.listener.services.transactions;
  await groupMarkers.send("g", { ...producer.identity, number: 2, commits: true });
  expect(await offsetOf(node.client)).toBe(-1);
});

test("bad requests are refused, and an unused id is forgotten", async () => {
  const { node, producer } = await setUp();
  expect(await new RawProducer(node.client, "").init()).toBe(ERROR.INVALID_REQUEST);
  expect((await producer.call("AddOffsetsToTxn", { groupId: "g".repeat(501) })).errorCode).toBe(
    ERROR.INVALID_GROUP_ID,
  );
  for (const timeoutMs of [0, 900_001])
    expect(await producer.init(timeoutMs)).toBe(ERROR.INVALID_TRANSACTION_TIMEOUT);
  expect([await producer.add("t", "absent"), await producer.add("absent"), await producer.end(true)]).toEqual(
    [ERROR.OPERATION_NOT_ATTEMPTED, ERROR.UNKNOWN_TOPIC_OR_PARTITION, ERROR.INVALID_TXN_STATE],
  );
  await node.listener.services.transactions.expire(Date.now() + ID_EXPIRY_MS);
  expect(await producer.add("t")).toBe(ERROR.INVALID_PRODUCER_ID_MAPPING);
  await node.restart();
  expect((await node.client.call("ListTransactions")).transactions).toEqual([]);
});

test("an operator can list and describe transactions, and abort one in a partition", async () => {
  const { node, producer, values } = await setUp();
  const { client } = node;
  const { producerId } = producer.identity;
  await node.producer("idle");
  await producer.send("t", "a", "b");
  expect(await client.call("ListTransactions", { states: ["Ongoing", "Odd"] })).toMatchObject({
    unknownStates: ["Odd"],
    transactions: [{ transactionalId: "id", producerId, state: "Ongoing" }],
  });
  expect((await client.call("ListTransactions", { minAgeMs: 600_000 })).transactions).toEqual([]);
  const topics = [{ name: "t", partitions: [0] }];
  expect(
    (await client.call("DescribeTransactions", { transactionalIds: ["id", "absent"] })).transactions,
  ).toMatchObject([
    { state: "Ongoing", timeoutMs: 600_000, topics },
    { errorCode: ERROR.TRANSACTIONAL_ID_NOT_FOUND },
  ]);
  expect(
    (await client.call("DescribeProducers", { topics })).topics[0].partitions[0].producers,
  ).toMatchObject([{ producerId, lastSequence: 1, transactionStartOffset: 0 }]);
  const again = { name: "x".repeat(32_000), partitions: Array.from({ length: 20_000 }, (_, at) => at) };
  expect(
    (await client.call("DescribeProducers", { topics: [again, again] })).topics.map(
      ({ partitions }) => partitions.length,
    ),
  ).toEqual([20_000, 0]);
  const mark = async (commits) => {
    const { markers } = await client.call("WriteTxnMarkers", {
      markers: [{ ...producer.identity, commits, topics }],
    });
    return markers[0].topics[0].partitions[0].errorCode;
  };
  expect([await mark(true), await mark(false), await mark(false)]).toEqual([
    ERROR.INVALID_REQUEST,
    0,
    ERROR.INVALID_TXN_STATE,
  ]);
  expect([node.partition().lastStableOffset, await values()]).toEqual([3, []]);
});

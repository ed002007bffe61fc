import { statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ENGINE_NAMES } from "../../storage/types";
import { openTestBroker, restart } from "../../testing/broker";
import { filesIn } from "../../testing/folders";
import { consume, createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { countIn, NO_GAPS } from "../gaps";
import { DEVICE, DURABLE, MINUTE_MS, sendBy, TestHolder, TRANSIENT, testClock } from "../testing/origins";
import { Holders } from "./holders";
import { spareOf } from "./spare-release";

const KIB = 1024;
const BIG = "x".repeat(16 * KIB);

async function open(options = {}) {
  const clock = testClock();
  const broker = await openTestBroker({ ...clock, ...options });
  const holder = new TestHolder().addTo(broker);
  const later = async (ms = MINUTE_MS) => {
    clock.pass(ms);
    await broker.runUpkeep();
  };
  return { broker, holder, later };
}

async function fill(partition, count, by = "amqp") {
  for (let sent = 0; sent < count; sent += 8) {
    await Promise.all(Array.from({ length: 8 }, () => sendBy(by, partition, BIG)));
    await new Promise(setImmediate);
  }
}

test("until a holder is known everything is held, but the broker's own state", async () => {
  const holders = new Holders();
  expect(await holders.heldFrom({ topic: { namespace: "default" } })).toBe(0);
  expect(await holders.heldFrom({ topic: { namespace: "internal" } })).toBe(Infinity);
});

test("an offset is spare exactly when every holder is done with it", () => {
  const hold = fc.uniqueArray(fc.nat(30), { minLength: 1 }).map((offsets) => {
    const [offset, ...rest] = offsets.sort((a, b) => a - b);
    return { offset, holder: "", spare: rest.map((each) => [each, each + 1]) };
  });
  const property = fc.property(fc.array(hold, { minLength: 1, maxLength: 3 }), (holds) => {
    for (let at = 0; at < 32; at++) {
      const isDone = holds.every(({ offset, spare }) => at < offset || spare.some(([from]) => from === at));
      expect(countIn(spareOf(holds), NO_GAPS, at, at + 1)).toBe(Number(isDone));
    }
  });
  fc.assert(property, { seed: 1 });
});

describe.each(ENGINE_NAMES)("on %s", (storage) => {
  test.each([{ retentionMs: 1_000 }, { retentionBytes: 0 }])("%j stops at a hold", async (settings) => {
    const { broker, holder, later } = await open();
    holder.holds.set("t", new Error("Cannot tell"));
    const partition = await createPartition(broker, { name: "t", storage, settings });
    for (const value of "abcd") await send(partition, value);
    await later();
    expect(partition.startOffset).toBe(0);

    holder.hold("t", 2);
    await later();
    expect(await valuesOf(partition)).toEqual(["c", "d"]);
    const preview = await broker.topics.previewRetention(partition.topic, partition.topic.settings);
    expect(preview).toEqual({ messages: 0, bytes: 0, heldBy: ['queue "t"'] });
    await partition.deleteBefore(3);
    expect(partition.startOffset).toBe(3);

    holder.holds.clear();
    broker.topics.onHoldMoved(partition);
    await expect.poll(() => partition.startOffset).toBe(4);
  });

  test("compaction leaves what is held, and goes on when the hold has moved", async () => {
    const { broker, holder, later } = await open();
    holder.hold("t", 2);
    const partition = await createPartition(broker, {
      name: "t",
      storage,
      settings: { cleanupPolicy: "compact" },
    });
    for (const value of "abcd") await send(partition, { key: "k", value });
    await later();
    expect(await valuesOf(partition)).toEqual(["b", "c", "d"]);
    holder.hold("t", 4);
    await later();
    expect(await valuesOf(partition)).toEqual(["d"]);
  });

  test("a queue's topic keeps all with no hold, little for a stuck message, and nothing once drained", async () => {
    const { broker, holder, later } = await open();
    const takenBytes = () =>
      broker.storageStatus().usedBytes.memory +
      filesIn(broker.dataDir)
        .filter((name) => /^(kv|segments)\/.*\.log$/.test(name))
        .reduce(
          (sum, name) => sum + (statSync(join(broker.dataDir, name), { throwIfNoEntry: false })?.size ?? 0),
          0,
        );
    const partition = await createPartition(broker, { name: "q", origin: DURABLE, storage });
    await fill(partition, 400);
    await later(30 * 24 * 60 * MINUTE_MS);
    expect(partition.startOffset).toBe(0);
    const fullBytes = takenBytes();

    holder.hold("q", 3, [
      [4, 200],
      [201, 400],
    ]);
    broker.topics.onHoldMoved(partition);
    await expect.poll(takenBytes).toBeLessThan(fullBytes / 8);
    expect((await consume(partition)).map(({ offset }) => offset)).toEqual([3, 200, 399]);

    await fill(partition, 400);
    holder.hold("q", 800);
    broker.topics.onHoldMoved(partition);
    await expect.poll(takenBytes).toBeLessThan(fullBytes / 8);
    expect([partition.startOffset, partition.sizeBytes]).toEqual([800, 0]);
    if (storage !== "memory")
      expect(await sendBy("amqp", partitionOf(await restart(broker), "q"), "a")).toBe(800);
  });
});

test("a tombstone in memory is acknowledged though a hold keeps compaction from it", async () => {
  const { broker, holder } = await open();
  holder.hold("t", 0);
  const partition = await createPartition(broker, {
    name: "t",
    storage: "kv",
    settings: { cleanupPolicy: "compact" },
  });
  await send(partition, { key: "k", value: "a" });
  await broker.topics.change(partition.topic, { storage: "memory" });
  await send(partition, { key: "k", value: null });
  expect(await valuesOf(partition)).toEqual(["a", null]);
});

test("a holder that never answers loses nothing, and does not keep the node from stopping", async () => {
  const broker = await openTestBroker();
  const holdsOf = vi.fn(() => new Promise(() => {}));
  broker.topics.addHolder({ mayHold: () => true, refersTo: () => true, holdsOf });
  await send(await createPartition(broker, { name: "t", settings: { retentionBytes: 0 } }), "a");
  await expect.poll(() => holdsOf.mock.calls.length).toBeGreaterThan(0);
  await broker.close();
  const reopened = await restart(broker);
  expect(partitionOf(reopened, "t").startOffset).toBe(0);
});

describe("past the memory budget", () => {
  const memoryBudgetBytes = 1024 * KIB;

  test("what no one is owed goes, and a small queue stays whole and in memory", async () => {
    const { broker, holder } = await open({ memoryBudgetBytes });
    const queue = await createPartition(broker, { name: "q", origin: TRANSIENT });
    const history = await createPartition(broker, { name: "history", storage: "memory" });
    const firehose = await createPartition(broker, { name: "firehose", origin: DEVICE });
    holder.hold("history", 15);
    await sendBy("amqp", queue, "a");
    await fill(history, 16);
    await fill(firehose, 256, "qos0");
    await broker.runUpkeep();
    expect([queue.startOffset, history.startOffset, queue.topic.storage.engine]).toEqual([0, 15, "memory"]);
    expect(broker.storageStatus().usedBytes.memory).toBeLessThanOrEqual(memoryBudgetBytes);
  });

  test("a queue whose consumer keeps up stays in memory, however much passes through", async () => {
    const broker = await openTestBroker({ memoryBudgetBytes });
    const queue = await createPartition(broker, { name: "q", origin: TRANSIENT });
    const holdsOf = async () => [{ offset: queue.endOffset - 8, holder: "a queue" }];
    broker.topics.addHolder({ mayHold: () => true, refersTo: () => true, holdsOf });
    await fill(queue, 1_000);
    expect(queue.topic.storage.engine).toBe("memory");
    expect(await valuesOf(queue, 992)).toHaveLength(8);
  });

  test("a queue that the policy placed moves to kv, and loses nothing", async () => {
    const { broker, holder } = await open({ memoryBudgetBytes });
    holder.hold("q", 0);
    const queue = await createPartition(broker, { name: "q", origin: TRANSIENT });
    await fill(queue, 48);
    await broker.runUpkeep();
    expect(queue.topic.storage.engine).toBe("memory");
    await fill(queue, 208);
    expect(queue.topic.storage).toMatchObject({ engine: "kv", reason: expect.stringContaining("budget") });
    expect(await valuesOf(queue)).toHaveLength(256);
    expect(broker.storageStatus().usedBytes.memory).toBeLessThan(1.5 * memoryBudgetBytes);
  });

  test("a queue that is pinned holds its own publishers back until it is consumed", async () => {
    const { broker, holder } = await open({ memoryBudgetBytes });
    const { topics } = broker;
    holder.hold("q", 0);
    const other = await createPartition(broker, { name: "other", origin: TRANSIENT, storage: "memory" });
    const queue = await createPartition(broker, { name: "q", origin: TRANSIENT, storage: "memory" });
    await sendBy("amqp", other, "a");
    const filling = fill(queue, 104);
    await expect.poll(() => topics.isHeldBack(queue.topic)).toBe(true);
    await expect(sendBy("http", queue, "a")).rejects.toMatchObject({ code: "QUEUE_FULL" });
    await sendBy("amqp", other, "b");
    expect(queue.endOffset).toBeLessThan(96);
    expect(await valuesOf(queue)).toHaveLength(queue.endOffset);

    holder.hold("q", 60);
    await Promise.all([topics.whenFlowing(queue.topic), filling]);
    expect(await valuesOf(queue, 60)).toHaveLength(44);
  });

  test("a node stops though a publisher is held back", async () => {
    const { broker } = await open({ memoryBudgetBytes });
    const queue = await createPartition(broker, { name: "q", origin: TRANSIENT, storage: "memory" });
    const filling = fill(queue, 1_000).catch(({ code }) => code);
    await expect.poll(() => broker.topics.isHeldBack(queue.topic)).toBe(true);
    await broker.close();
    expect(await filling).toBe("SHUTTING_DOWN");
  });
});

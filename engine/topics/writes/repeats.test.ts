import { describe, expect, test, vi } from "vitest";
import { realDisk } from "../../storage/files/disk";
import { ENGINE_NAMES } from "../../storage/types";
import { openTestBroker, restart } from "../../testing/broker";
import {
  appendBatch,
  batchOf,
  createPartition,
  partitionOf,
  recordOf,
  send,
  valuesOf,
} from "../../testing/messages";

describe("an idempotent producer", () => {
  const produce = (partition, baseSequence, values = [`${baseSequence}`], producerEpoch = 0) =>
    appendBatch(partition, batchOf(values, { producerId: 9, producerEpoch, baseSequence }));

  test.each(ENGINE_NAMES)(
    "on %s gets the first offset for each of its last five batches",
    async (storage) => {
      const partition = await createPartition(await openTestBroker(), { name: "t", storage });
      const sequences = [0, 1, 2, 3, 4, 5, 1, 5, 6];
      expect(await Promise.all(sequences.map((sequence) => produce(partition, sequence)))).toEqual(sequences);
      expect(partition.endOffset).toBe(7);
      for (const sequence of [1, 8]) {
        await expect(produce(partition, sequence)).rejects.toMatchObject({ code: "OUT_OF_ORDER_SEQUENCE" });
      }
    },
  );

  test("may start anywhere, wraps at 2^31, and starts a new epoch at 0", async () => {
    const partition = await createPartition(await openTestBroker(), { name: "t" });
    await produce(partition, 2 ** 31 - 1, ["a", "b"]);
    await produce(partition, 1);
    await expect(produce(partition, 2, ["c"], 1)).rejects.toMatchObject({ code: "OUT_OF_ORDER_SEQUENCE" });
    expect(await produce(partition, 0, ["c"], 1)).toBe(3);
    await expect(produce(partition, 2)).rejects.toMatchObject({ code: "STALE_PRODUCER_EPOCH" });
  });

  test("is remembered across a switch, a snapshot and a restart", async () => {
    let broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t", storage: "kv" });
    await produce(partition, 0);
    await broker.topics.change(partition.topic, { storage: "segment" });
    for (let round = 0; round < 3; round++) await send(partition, "x".repeat(600_000));
    await broker.runUpkeep();
    await broker.runUpkeep();
    await produce(partition, 1);
    const producerId = await broker.allocateProducerId();

    broker = await restart(broker);
    expect([await produce(partitionOf(broker, "t"), 0), await produce(partitionOf(broker, "t"), 1)]).toEqual([
      0, 4,
    ]);
    expect(await broker.allocateProducerId()).toBeGreaterThan(producerId);
  });

  test("is not needed for writes that are not idempotent, which never wait for a replay", async () => {
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t", storage: "kv" });
    const read = vi.spyOn(Object.getPrototypeOf(partition.spans[0].log), "read");
    for (let round = 0; round < 3; round++) {
      await Promise.all(Array.from({ length: 2_000 }, () => send(partition, "x".repeat(1_000))));
      await broker.runUpkeep();
    }
    await produce(partitionOf(await restart(broker), "t"), 0);
    expect(read).not.toHaveBeenCalled();
    read.mockRestore();
  });

  test("goes on after a restart took its batches in a memory span", async () => {
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t", storage: "kv" });
    await produce(partition, 0);
    await broker.topics.change(partition.topic, { storage: "memory" });
    await produce(partition, 1);
    const restarted = partitionOf(await restart(broker), "t");
    await produce(restarted, 2);
    expect(await valuesOf(restarted)).toEqual(["0", "2"]);
  });

  test("is not told that a repeat is stored when the original's sync failed", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const partition = await createPartition(await openTestBroker({ disk }), { name: "t" });
    await produce(partition, 0);
    disk.sync.mockRejectedValueOnce(new Error("EIO"));
    const outcomes = await Promise.allSettled([produce(partition, 1), produce(partition, 1)]);
    expect(outcomes.map(({ reason }) => reason?.code)).toEqual(["STORAGE_FAILED", "STORAGE_FAILED"]);
  });
});

describe("duplicate detection", () => {
  const publish = (broker, ids, index = 0) =>
    broker.topics.publish(
      partitionOf(broker, "t", index),
      ids.map((id) => recordOf({ key: "k", value: id ?? "none", id })),
      "http",
    );

  test.each(ENGINE_NAMES)(
    "on %s stores an id once: within a batch, at the same time and across partitions",
    async (storage) => {
      const broker = await openTestBroker();
      await broker.topics.create({ name: "t", storage, partitions: 2, settings: { dedupWindowMs: 60_000 } });
      const long = "x".repeat(500);
      const outcomes = await Promise.all([
        publish(broker, ["a", "a", long, undefined]),
        publish(broker, ["a", "b", undefined]),
        publish(broker, [long], 1),
      ]);
      expect(outcomes.map(({ count, duplicates }) => [count, duplicates])).toEqual([
        [3, 1],
        [2, 1],
        [0, 1],
      ]);
      expect(await valuesOf(partitionOf(broker, "t"))).toEqual(["a", long, "none", "b", "none"]);
    },
  );

  test.each(["kv", "segment"])(
    "on %s holds across compaction and a restart, until the window ends",
    async (storage) => {
      let time = 1_000_000;
      const options = { now: () => time };
      let broker = await openTestBroker(options);
      await broker.topics.create({
        name: "t",
        storage,
        settings: { dedupWindowMs: 60_000, cleanupPolicy: "compact" },
      });
      await publish(broker, ["early"]);
      time += 40_000;
      await publish(broker, ["late"]);
      await publish(broker, ["last"]);
      time += 10_000;
      await broker.runUpkeep();

      broker = await restart(broker, options);
      expect(await publish(broker, ["early", "late"])).toMatchObject({ count: 0, duplicates: 2 });
      time += 10_001;
      expect(await publish(broker, ["early", "late"])).toMatchObject({ count: 1, duplicates: 1 });
    },
  );

  test("forgets an id whose message was refused", async () => {
    const broker = await openTestBroker();
    const topic = await broker.topics.create({
      name: "t",
      settings: { dedupWindowMs: 60_000, maxMessageBytes: 128 },
    });
    await expect(publish(broker, ["i".repeat(40)])).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    await broker.topics.change(topic, { settings: { maxMessageBytes: 1_000 } });
    expect(await publish(broker, ["i".repeat(40)])).toMatchObject({ count: 1 });
  });
});

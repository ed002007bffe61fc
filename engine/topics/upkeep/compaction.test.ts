import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { COMPRESSIONS } from "../../records/compression";
import { ENGINE_NAMES } from "../../storage/types";
import { openTestBroker, restart } from "../../testing/broker";
import { filesIn } from "../../testing/folders";
import {
  appendBatch,
  batchOf,
  consume,
  createPartition,
  partitionOf,
  send,
  valuesOf,
} from "../../testing/messages";
import { verifyDataDir } from "../../verify";
import { CompactionPass } from "./compaction-pass";

async function setUp(storage, settings = {}) {
  let time = 1_000_000;
  const options = { now: () => time, kv: { fileBytes: 4_096 } };
  const broker = await openTestBroker(options);
  const partition = await createPartition(broker, {
    name: "t",
    storage,
    settings: { cleanupPolicy: "compact", tombstoneRetentionMs: 100_000, segmentBytes: 2_048, ...settings },
  });
  const pass = (ms) => {
    time += ms;
    return broker.runUpkeep();
  };
  return { broker, options, partition, pass };
}

describe.each(ENGINE_NAMES)("compaction on %s", (storage) => {
  test.each(COMPRESSIONS)(
    "keeps the latest value of each key at its offset, in %s batches",
    async (compression) => {
      const { partition, pass } = await setUp(storage);
      const write = (...keys) =>
        appendBatch(
          partition,
          batchOf(
            keys.map((key) => ({ key, value: `${key}@${partition.endOffset}` })),
            { compression },
          ),
        );
      await write("a", "b", "c");
      await write("a", "a");
      await write("b", "a");
      await pass(10_000);
      expect((await consume(partition)).map(({ offset, value }) => [offset, value])).toEqual([
        [2, "c@0"],
        [5, "b@5"],
        [6, "a@5"],
      ]);
    },
  );

  test("keeps a tombstone for its time, then removes it with no new writes", async () => {
    const { partition, pass } = await setUp(storage);
    await send(partition, { key: "gone", value: "v" }, { key: "kept", value: "v" });
    await send(partition, { key: "gone", value: null });
    await pass(10_000);
    expect((await consume(partition)).map(({ key, value }) => [key, value])).toEqual([
      ["kept", "v"],
      ["gone", null],
    ]);
    await pass(100_000);
    expect((await consume(partition)).map(({ key }) => key)).toEqual(["kept"]);
    expect(await send(partition, { key: "next", value: "v" })).toBe(3);
  });

  test("gives the space back and leaves few files", async () => {
    const { broker, partition, pass } = await setUp(storage);
    for (let round = 0; round < 4; round++) {
      await Promise.all(
        Array.from({ length: 200 }, (_, at) => send(partition, { key: `${at % 4}`, value: "x".repeat(100) })),
      );
      await pass(10_000);
    }
    await pass(10_000);
    expect(await consume(partition)).toHaveLength(4);
    expect(broker.storageStatus().usedBytes[storage]).toBeLessThan(10_000);
    expect(filesIn(broker.dataDir, /^(kv|segments)\/.*log$/).length).toBeLessThan(5);
  });

  test("with delete as well, old keys expire too", async () => {
    const { partition, pass } = await setUp(storage, {
      cleanupPolicy: "compact,delete",
      retentionMs: 50_000,
    });
    await send(partition, { key: "old", value: "1" });
    await pass(30_000);
    await send(partition, { key: "new", value: "2" }, { key: "new", value: "3" });
    await pass(30_000);
    expect(await valuesOf(partition)).toEqual(["3"]);
  });
});

test("compaction works across spans", async () => {
  const { broker, partition, pass } = await setUp("segment");
  for (const storage of ["kv", "memory", "segment"]) {
    await send(partition, { key: "moving", value: storage }, { key: storage, value: "stays" });
    await broker.topics.change(partition.topic, { storage });
  }
  await send(partition, { key: "moving", value: null });
  await pass(200_000);
  expect((await consume(partition)).map(({ key }) => key)).toEqual(["kv", "memory", "segment"]);
});

test("spans that compaction has emptied go with their files, and the start stays", async () => {
  const { broker, options, partition, pass } = await setUp("memory");
  for (const storage of ["segment", "kv", "segment", "kv", "segment", "kv", "segment", "kv"]) {
    await broker.topics.change(partition.topic, { storage });
    await send(partition, { key: partition.endOffset === 3 ? "stays" : "moving", value: "v" });
  }
  await pass(10_000);
  const expectThinned = async (thinned) => {
    expect(thinned.spans.map(({ startOffset }) => startOffset)).toEqual([0, 3, 7]);
    expect(thinned.startOffset).toBe(0);
    expect((await consume(thinned)).map(({ offset }) => offset)).toEqual([3, 7]);
  };
  await expectThinned(partition);
  expect(readdirSync(join(broker.dataDir, "segments"))).toHaveLength(1);
  await expectThinned(partitionOf(await restart(broker, options), "t"));
});

test("deleting up to an offset in an emptied span leaves a reader there in range", async () => {
  const { broker, partition, pass } = await setUp("segment", { cleanupPolicy: "compact,delete" });
  for (const storage of ["kv", "segment", "kv"]) {
    await send(partition, { key: "k", value: "old" }, { key: "k", value: "old" });
    await broker.topics.change(partition.topic, { storage });
  }
  await send(partition, { key: "stays", value: "v" }, { key: "k", value: "new" });
  await pass(10_000);
  await partition.deleteBefore(3);
  expect(await valuesOf(partition, 3)).toEqual(["v", "new"]);
});

test("a key deleted in a memory span does not come back from disk when a restart loses the tombstone", async () => {
  const { broker, options, partition } = await setUp("segment");
  await send(partition, { key: "deleted", value: "v" }, { key: "kept", value: "v" });
  await broker.topics.change(partition.topic, { storage: "memory" });
  await send(partition, { key: "deleted", value: null });
  expect((await consume(partitionOf(await restart(broker, options), "t"))).map(({ key }) => key)).toEqual([
    "kept",
  ]);
});

test.each(["a stop", "eviction"])(
  "such a tombstone is not acknowledged if %s comes before it takes effect",
  async (cause) => {
    const broker = await openTestBroker({ memoryBudgetBytes: 8_192 });
    const partition = await createPartition(broker, {
      name: "t",
      storage: "kv",
      settings: { cleanupPolicy: "compact" },
    });
    const other = await createPartition(broker, { name: "other", storage: "memory" });
    await send(partition, { key: "k", value: "v" });
    await broker.topics.change(partition.topic, { storage: "memory" });
    await Promise.all([send(partition, { key: "warm", value: "v" }), send(other, "warm")]);
    const refused = expect(send(partition, { key: "k", value: null })).rejects.toThrow(
      /evicted|cancelled|shutting down/,
    );
    await (cause === "a stop"
      ? broker.close()
      : Promise.all(Array.from({ length: 40 }, () => send(other, "x".repeat(600)))));
    await refused;
  },
);

test("tombstones expire after compaction has emptied the end of an older span", async () => {
  const { broker, partition, pass } = await setUp("kv");
  await send(partition, { key: "kept", value: "v" });
  await send(partition, { key: "gone", value: "v" });
  await broker.topics.change(partition.topic, { storage: "segment" });
  await send(partition, { key: "gone", value: null });
  await pass(10_000);
  await pass(200_000);
  expect((await consume(partition)).map(({ key }) => key)).toEqual(["kept"]);

  // Its emptied segment must leave no stale index behind.
  await broker.close();
  expect(
    await verifyDataDir({ dataDir: broker.dataDir, rebuildIndexes: false, onProgress() {} }),
  ).toMatchObject({ problems: [] });
});

test("more keys than fit in memory take several passes, and no tombstone goes early", async () => {
  const { partition } = await setUp("kv");
  const keys = Array.from({ length: 30 }, (_, at) => `k${at}`);
  await send(partition, ...keys.map((key) => ({ key, value: "old" })));
  await send(partition, ...keys.map((key, at) => ({ key, value: at % 2 ? "new" : null })));
  let passes = 0;
  for (let cleanOffset = 0; cleanOffset < 60; passes++) {
    const request = {
      cleanOffset,
      endOffset: 60,
      view: await partition.stableView(),
      tombstoneOffset: 60,
      maxKeys: 7,
      pacer: new Pacer(),
      beforeRewrite: async () => {},
      isCancelled: () => false,
    };
    ({ cleanOffset } = await new CompactionPass(partition, request).run());
    const latest = new Map((await consume(partition)).map(({ key, value }) => [key, value]));
    expect(keys.map((key) => latest.get(key) ?? null)).toEqual(keys.map((_, at) => (at % 2 ? "new" : null)));
  }
  expect(passes).toBeGreaterThan(5);
  expect(await valuesOf(partition)).toEqual(Array(15).fill("new"));
});

test("a topic that becomes compacted keeps its messages that have no key", async () => {
  const { broker, partition, pass } = await setUp("segment", { cleanupPolicy: "delete" });
  await send(partition, "keyless", { key: "k", value: "old" }, { key: "k", value: "new" });
  await broker.topics.change(partition.topic, { settings: { cleanupPolicy: "compact" } });
  await pass(10_000);
  expect(await valuesOf(partition)).toEqual(["keyless", "new"]);
});

test("a pass that meets uncommitted writes, as in a failover, logs no error and is soon made again", async () => {
  const { broker, partition, pass } = await setUp("kv");
  await send(partition, { key: "k", value: "old" }, { key: "k", value: "new" });
  const logged = vi.spyOn(broker.storage.context.logger, "error");
  vi.spyOn(partition.host.producers, "snapshotNow").mockRejectedValueOnce(
    new BrokerError("NOT_ENOUGH_REPLICAS", "The latest writes are not committed"),
  );
  await pass(10_000);
  expect(await valuesOf(partition)).toEqual(["old", "new"]);
  await pass(10_000);
  expect([await valuesOf(partition), logged.mock.calls]).toEqual([["new"], []]);
});

test("a pass that waits for writes to commit gives way to the cut that removes them", async () => {
  const { partition } = await setUp("kv");
  await send(partition, { key: "k", value: "v" });
  const { producers, cutting, highWatermarks } = partition.host;
  highWatermarks.lower(partition.id, 0);
  cutting.add(partition.id);
  await expect(producers.snapshotNow(partition)).rejects.toThrow("being cut");
});

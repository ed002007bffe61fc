import { describe, expect, onTestFinished, test, vi } from "vitest";
import { recordCountOf } from "../records/batch-header";
import { realDisk } from "../storage/files/disk";
import { ENGINE_NAMES } from "../storage/types";
import { openTestBroker, restart } from "../testing/broker";
import { filesIn, logBytes } from "../testing/folders";
import { consume, createPartition, partitionOf, send, valuesOf } from "../testing/messages";
import { seeded } from "../testing/random";

const PAIRS = ENGINE_NAMES.flatMap((from) =>
  ENGINE_NAMES.filter((to) => to !== from).map((to) => [from, to]),
);
const spansOf = (partition) =>
  partition.spans.map(({ engine, startOffset, endOffset }) => [engine, startOffset, endOffset]);

describe("the policy", () => {
  test("picks segment until the node has 1,000 such partitions, and never changes an override", async () => {
    const { topics } = await openTestBroker();
    const first = await topics.create({ name: "first", partitions: 999 });
    expect(topics.plan({ name: "next" }).storage).toMatchObject({ engine: "segment", source: "policy" });
    await topics.create({ name: "last" });
    expect((await topics.create({ name: "next" })).storage).toMatchObject({ engine: "kv", source: "policy" });
    const pinned = await topics.create({ name: "pinned", storage: "segment" });
    expect(pinned.storage).toMatchObject({ engine: "segment", source: "override" });

    await topics.change(pinned, { settings: { retentionMs: 5 } });
    expect(pinned.storage.source).toBe("override");
    await topics.change(pinned, { storage: "auto" });
    expect(pinned.storage).toMatchObject({ engine: "kv", source: "policy" });
    expect(topics.planChange(first, { storage: "auto" }).storage.engine).toBe("segment");
  });
});

describe("the catalog", () => {
  test.each([
    [{ name: "" }, "INVALID_TOPIC_NAME"],
    [{ name: " " }, "INVALID_TOPIC_NAME"],
    [{ name: ".." }, "INVALID_TOPIC_NAME"],
    [{ name: "a\nb" }, "INVALID_TOPIC_NAME"],
    [{ name: "a\ud800" }, "INVALID_TOPIC_NAME"],
    [{ name: "é".repeat(513) }, "INVALID_TOPIC_NAME"],
    [{ name: "taken" }, "TOPIC_EXISTS"],
    [{ name: "t", partitions: 0 }, "INVALID_PARTITIONS"],
    [{ name: "t", partitions: 10_001 }, "INVALID_PARTITIONS"],
    [{ name: "t", settings: { replicas: 3 } }, "INVALID_REPLICAS"],
    [{ name: "t", settings: { retentionMs: -2 } }, "INVALID_SETTING"],
    [{ name: "t", settings: { segmentBytes: 1.5 } }, "INVALID_SETTING"],
    [{ name: "t", settings: { retentionMs: 10, dedupWindowMs: 11 } }, "INVALID_SETTING"],
  ])("refuses %j", async (request, code) => {
    const { topics } = await openTestBroker();
    await topics.create({ name: "taken" });
    await expect(topics.create(request)).rejects.toMatchObject({ code });
    expect(topics.count).toBe(1);
  });

  test("keeps names, settings and added partitions across a restart, and makes no path of a name", async () => {
    let broker = await openTestBroker();
    const name = "../../a/b 😀";
    const topic = await broker.topics.create({ name, partitions: 2, settings: { retentionBytes: 9_999 } });
    await broker.topics.create({ name: "between" });
    await broker.topics.change(topic, { partitions: 3, settings: { flush: "interval" } });
    await expect(broker.topics.change(topic, { partitions: 2 })).rejects.toThrow(/can only grow/);
    await send(partitionOf(broker, name, 2), "third");

    const { clusterId } = broker;
    broker = await restart(broker);
    expect(broker.clusterId).toBe(clusterId);
    expect(broker.topics.find(name)).toMatchObject({
      id: topic.id,
      createdAt: topic.createdAt,
      partitionCount: 3,
      settings: { retentionBytes: 9_999, flush: "interval" },
    });
    expect(await valuesOf(partitionOf(broker, name, 2))).toEqual(["third"]);
    expect(partitionOf(broker, name, 2).replicaState).toMatchObject({
      leader: 1,
      leaderEpoch: 1,
      replicas: [1],
      isr: [1],
    });
    expect(filesIn(broker.dataDir, /a\/b|between/)).toEqual([]);
  });

  test.each(ENGINE_NAMES)("a %s topic made again after deletion is new and empty", async (storage) => {
    let broker = await openTestBroker();
    const old = await createPartition(broker, { name: "t", storage });
    await send(old, "old");
    const watcher = { onPartitionChanged: vi.fn() };
    old.watch(watcher);
    await broker.topics.delete(old.topic);
    expect(watcher.onPartitionChanged).toHaveBeenCalled();
    await expect(send(old, "late")).rejects.toMatchObject({ code: "TOPIC_NOT_FOUND" });
    await expect(old.read(0, 100)).rejects.toMatchObject({ code: "TOPIC_NOT_FOUND" });

    broker = await restart(broker);
    const fresh = await createPartition(broker, { name: "t", storage });
    expect(fresh.id).toBeGreaterThan(old.id);
    expect(await send(fresh, "new")).toBe(0);
    expect(await valuesOf(fresh)).toEqual(["new"]);
  });

  test("shrinks again after many topics came and went", async () => {
    let broker = await openTestBroker();
    const names = Array.from({ length: 12_000 }, (_, at) => `churn-${at}`);
    const made = await Promise.all(names.map((name) => broker.topics.create({ name, storage: "kv" })));
    await Promise.all(made.slice(1).map((topic) => broker.topics.delete(topic)));
    await broker.runUpkeep();
    broker = await restart(broker);
    expect([...broker.topics.all()].map(({ name }) => name)).toEqual(["churn-0"]);
    expect(filesIn(broker.dataDir, /^catalog/)).toEqual(
      ["a", "b"].map((copy) => expect.stringMatching(`${copy}/0+2.log`)),
    );
    expect((await broker.topics.create({ name: "next" })).id).toBeGreaterThan(made.at(-1).id);
  });

  test("lists, searches and pages as a plain filter and sort would", async () => {
    const { topics } = await openTestBroker();
    const random = seeded(1);
    const requests = Array.from({ length: 4_000 }, (_, at) => ({
      name: `${random.pick(["Device", "device", "tenant/İ", "z"])}-${random.below(1e6)}-${at}`,
      storage: random.pick(["kv", "kv", "memory"]),
    }));
    const made = await Promise.all(requests.map((request) => topics.create(request)));
    await Promise.all(made.splice(0, 500).map((topic) => topics.delete(topic)));

    for (const query of [
      {},
      { search: "DEV" },
      { search: "77" },
      { search: "z-1", engine: "memory" },
      { engine: "kv" },
      { engine: "segment" },
    ]) {
      const expected = made
        .filter(({ name }) => name.toLowerCase().includes(query.search?.toLowerCase() ?? ""))
        .filter(({ storage }) => !query.engine || storage.engine === query.engine)
        .map(({ name }) => name)
        .sort();
      const listed = [];
      for (let more = true; more; ) {
        const page = await topics.list({ ...query, limit: 700, after: listed.at(-1) });
        expect(page.total).toBe(expected.length);
        listed.push(...page.items.map(({ name }) => name));
        more = page.more;
      }
      expect(listed).toEqual(expected);
    }
  });

  test("thousands of kv topics with data add no files", async () => {
    const broker = await openTestBroker();
    const write = async (at) =>
      send(await createPartition(broker, { name: `device-${at}`, storage: "kv" }), "reading");
    await write(-1);
    const before = filesIn(broker.dataDir, /^(kv|catalog|segments)\/.*log$/);
    await Promise.all(Array.from({ length: 3_000 }, (_, at) => write(at)));
    expect(filesIn(broker.dataDir, /^(kv|catalog|segments)\/.*log$/)).toEqual(before);
  });
});

describe("a partition", () => {
  test.each(["kv", "segment"])(
    "on %s neither acknowledges nor shows a batch before its sync",
    async (storage) => {
      const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
      const partition = await createPartition(await openTestBroker({ disk }), { name: "t", storage });
      await send(partition, "first");
      let finishSync: () => void;
      disk.sync.mockImplementationOnce(() => new Promise((resolve) => (finishSync = resolve)));
      const acknowledged = vi.fn();
      const sent = send(partition, "second").then(acknowledged);
      await expect.poll(() => finishSync).toBeDefined();
      expect([partition.highWatermark, partition.endOffset]).toEqual([1, 2]);
      expect(await partition.read(1, 100)).toHaveLength(0);
      expect(acknowledged).not.toHaveBeenCalled();
      finishSync();
      await sent;
      expect(await valuesOf(partition)).toEqual(["first", "second"]);
    },
  );

  test("refuses what its topic does not allow, and offsets that it does not hold", async () => {
    const settings = { maxMessageBytes: 200, cleanupPolicy: "compact" };
    const partition = await createPartition(await openTestBroker(), { name: "t", settings });
    await expect(send(partition, { key: "k", value: "x".repeat(200) })).rejects.toMatchObject({
      code: "MESSAGE_TOO_LARGE",
    });
    await expect(send(partition, "no key")).rejects.toMatchObject({ code: "INVALID_RECORD" });
    await expect(partition.read(1, 100)).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });
    expect(partition.endOffset).toBe(0);
  });

  test("finds records by time across spans and inside batches", async () => {
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t", storage: "kv" });
    expect([await partition.findByTime(0), await partition.findNewest()]).toEqual([undefined, undefined]);
    await send(partition, { value: "a", timestamp: 10 }, { value: "b", timestamp: 30 });
    await broker.topics.change(partition.topic, { storage: "segment" });
    await send(
      partition,
      { value: "c", timestamp: 20 },
      { value: "d", timestamp: 50 },
      { value: "e", timestamp: 40 },
    );
    expect(await partition.findByTime(11)).toEqual({ offset: 1, timestamp: 30 });
    expect(await partition.findByTime(31)).toEqual({ offset: 3, timestamp: 50 });
    expect(await partition.findByTime(51)).toBeUndefined();
    expect(await partition.findNewest()).toEqual({ offset: 3, timestamp: 50 });
  });
});

describe("switching", () => {
  test.each(PAIRS)(
    "from %s to %s under traffic moves nothing and keeps every offset in order",
    async (from, to) => {
      const broker = await openTestBroker();
      const partition = await createPartition(broker, { name: "t", storage: from });
      await send(partition, "0");
      const oldLog = partition.spans[0].log;
      const sends = [];
      const switched = broker.topics.change(partition.topic, { storage: to });
      for (let value = 1; value < 200; value++) {
        sends.push(send(partition, `${value}`));
        if (value % 10 === 0) await new Promise(setImmediate);
      }
      await switched;
      expect(await Promise.all(sends)).toEqual(sends.map((_, at) => at + 1));
      expect(await valuesOf(partition)).toEqual(Array.from({ length: 200 }, (_, at) => `${at}`));
      expect(spansOf(partition)).toEqual([
        [from, 0, oldLog.endOffset],
        [to, oldLog.endOffset, 200],
      ]);
    },
  );

  test("a lost memory span is a gap that readers step over, and its offsets never come again", async () => {
    let broker = await openTestBroker();
    let partition = await createPartition(broker, { name: "t", storage: "segment" });
    await send(partition, "disk");
    await broker.topics.change(partition.topic, { storage: "memory" });
    let end = 0;
    for (let round = 0; round < 30; round++)
      end = 1_000 + (await send(partition, ...Array(1_000).fill("lost")));

    broker = await restart(broker);
    partition = partitionOf(broker, "t");
    expect(partition.highWatermark).toBeGreaterThanOrEqual(end);
    expect(recordCountOf(await partition.read(1, 1_000))).toBe(0);
    expect(await valuesOf(partition)).toEqual(["disk"]);
    await broker.topics.change(partition.topic, { storage: "kv" });
    const offset = await send(partition, "after");
    expect(offset).toBeGreaterThanOrEqual(end);

    partition = partitionOf(await restart(broker), "t");
    expect(await consume(partition)).toEqual([
      { offset: 0, value: "disk" },
      { offset, value: "after" },
    ]);
  });

  test("memory topics share their reservations, and so their syncs", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const broker = await openTestBroker({ disk });
    const names = Array.from({ length: 1_000 }, (_, at) => `m${at}`);
    const partitions = await Promise.all(
      names.map((name) => createPartition(broker, { name, storage: "memory" })),
    );
    disk.sync.mockClear();
    for (const partition of partitions) await send(partition, "a");
    expect(disk.sync.mock.calls.length).toBeLessThanOrEqual(2 * 64);
  });
});

describe.each(ENGINE_NAMES)("retention on %s", (storage) => {
  async function setUp(settings) {
    const clock = { time: 1_000_000 };
    const options = { now: () => clock.time, kv: { fileBytes: 8_192 } };
    const broker = await openTestBroker(options);
    const partition = await createPartition(broker, {
      name: "t",
      storage,
      settings: { segmentBytes: 8_192, ...settings },
    });
    return { clock, options, broker, partition };
  }

  test("goes by when a batch was appended, not by its own timestamps, and gives the space back", async () => {
    const { clock, broker, partition } = await setUp({ retentionMs: 60_000 });
    for (let round = 0; round < 50; round++)
      await send(partition, { value: "old".repeat(300), timestamp: 9e12 });
    clock.time += 30_000;
    await send(partition, { value: "new", timestamp: 0 });
    await broker.runUpkeep();
    expect(partition.startOffset).toBe(0);

    clock.time += 31_000;
    expect(await broker.topics.previewRetention(partition.topic, partition.topic.settings)).toMatchObject({
      messages: 50,
    });
    await broker.runUpkeep();
    expect(await valuesOf(partition)).toEqual(["new"]);
    await expect(partition.read(49, 100)).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });

    clock.time += 30_000;
    await broker.runUpkeep();
    await broker.runUpkeep();
    expect([partition.startOffset, partition.endOffset, partition.sizeBytes]).toEqual([51, 51, 0]);
    expect(broker.storageStatus().usedBytes[storage]).toBeLessThan(4_000);
    expect(logBytes(broker.dataDir)).toBeLessThan(40_000);
  });

  test("by size keeps the newest retentionBytes, and follows a change of the setting", async () => {
    const { broker, partition } = await setUp({});
    for (let round = 0; round < 100; round++) await send(partition, "x".repeat(932));
    const batchBytes = partition.sizeBytes / 100;
    await broker.topics.change(partition.topic, { settings: { retentionBytes: batchBytes * 10 - 1 } });
    await broker.runUpkeep();
    expect([partition.startOffset, partition.sizeBytes]).toEqual([90, batchBytes * 10]);
  });

  test("removes an old span once it is empty, also after a restart", async () => {
    const { clock, options, broker, partition } = await setUp({ retentionMs: 60_000 });
    await send(partition, "old");
    clock.time += 30_000;
    const next = storage === "kv" ? "segment" : "kv";
    await broker.topics.change(partition.topic, { storage: next });
    await send(partition, "new");
    clock.time += 31_000;
    const restarted = await restart(broker, options);
    await restarted.runUpkeep();
    expect(spansOf(partitionOf(restarted, "t"))).toEqual([[next, 1, 2]]);
    expect([...restarted.storage.engines[storage].logIds()]).toEqual([]);
  });
});

describe("an idle topic", () => {
  test("holds no open file, and opens its own again when it is used", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => vi.useRealTimers());
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t" });
    await send(partition, "a");
    await expect.poll(() => vi.advanceTimersByTime(10_000) && broker.storage.context.openFiles.count).toBe(0);
    await send(partition, "b");
    expect(await valuesOf(partition)).toEqual(["a", "b"]);
  });

  test("costs retention nothing until something in it expires", async () => {
    let time = 1_000_000;
    const broker = await openTestBroker({ now: () => time });
    const write = async (name, retentionMs) => {
      const partition = await createPartition(broker, { name, storage: "kv", settings: { retentionMs } });
      await send(partition, "a");
      return partition;
    };
    const [brief] = await Promise.all([
      write("brief", 1_000),
      ...Array.from({ length: 500 }, (_, at) => write(`t${at}`, 60_000)),
    ]);
    const log = vi.spyOn(broker.storage.engines.kv, "log");
    time += 30_000;
    await broker.runUpkeep();
    expect(new Set(log.mock.calls.map(([id]) => id))).toEqual(new Set([brief.id]));
    expect(brief.sizeBytes).toBe(0);
  });
});

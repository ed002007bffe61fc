import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fileKeyOf, padded, progressPrefixOf } from "../../engine/mirror/lake/keys";
import { Faults } from "../../engine/mirror/testing/faults";
import { Site } from "../../engine/mirror/testing/site";
import { BATCH_HEADER_BYTES, sealBatch } from "../../engine/records/batch-header";
import { buildBatch } from "../../engine/records/build-batch";
import { compressSync } from "../../engine/records/compression";
import { realDisk } from "../../engine/storage/files/disk";
import { openTestBroker, restart, temporaryFolder } from "../../engine/testing/broker";
import { openTestCluster } from "../../engine/testing/cluster";
import {
  appendBatch,
  batchOf,
  createPartition,
  partitionOf,
  send,
  valuesOf,
} from "../../engine/testing/messages";
import { MINUTE_MS } from "../../engine/topics/testing/origins";
import { directProducer } from "../../engine/topics/transactions/testing/batches";
import { encodeLakeFile } from "./encode";
import { lakeIn, testLake } from "./testing/lake";

const ALL = { all: true };
const DAY_MS = 24 * 60 * MINUTE_MS;
const numbered = (count, from = 0) =>
  Array.from({ length: count }, (_, at) => `${from + at} `.padEnd(300, "x"));

async function open(settings = {}, { fileBytes = undefined, storage = undefined, ...overrides } = {}) {
  const lake = testLake({ fileBytes });
  const clock = { time: Date.UTC(2031, 4, 6, 12) };
  const options = { ...lake.options, now: () => clock.time, ...overrides };
  const broker = await openTestBroker(options);
  const partition = await createPartition(broker, {
    name: "t",
    storage,
    settings: { lake: true, ...settings },
  });
  return { lake, clock, options, broker, partition };
}

async function sendEach(partition, values) {
  for (const value of values) await send(partition, value);
}

describe("what is written", () => {
  test("DuckDB reads the messages by topic and date, and opens no other file", async () => {
    const { lake, clock, broker, partition } = await open();
    const other = await createPartition(broker, { name: "other", storage: "kv", settings: { lake: true } });
    await send(await createPartition(broker, { name: "private" }), "stays out");
    await send(partition, "first day");
    await send(other, "on kv");
    clock.time += DAY_MS;
    const headers = [{ key: "h", value: Buffer.from("é") }];
    const binary = { key: Buffer.from("k"), value: Buffer.of(255, 0), headers, timestamp: 1_234 };
    await appendBatch(partition, buildBatch([binary], { compression: "zstd" }));
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["first day", "on kv", "/wA="]);

    // The first file is read for the schema.
    for (const file of lake.files().slice(1, -1)) writeFileSync(file, "not Parquet");
    await expect(lake.values()).rejects.toThrow();
    expect(await lake.select("SELECT * FROM LAKE WHERE topic = 't' AND date = '2031-05-07'")).toEqual([
      {
        topic: "t",
        date: new Date("2031-05-07"),
        partition: 0,
        offset: 1n,
        timestamp: new Date(1_234),
        key: "aw==",
        value: "/wA=",
        encoding: "base64",
        headers: [{ key: "h", value: "é", encoding: "utf8" }],
      },
    ]);
  });

  test("any topic name stays text, in one folder", async () => {
    const { lake, broker } = await open();
    const names = ["a/b", "../up", "x/date=1999-01-01", "NULL", "007", "50%25 *?[]", "温度\\ +", ".hidden"];
    const long = ["a", "b"].map((last) => "é".repeat(500) + last);
    for (const name of [...names, ...long, "__HIVE_DEFAULT_PARTITION__"])
      await send(await createPartition(broker, { name, settings: { lake: true } }), name);
    await broker.lake.runDue(ALL);
    const rows = await lake.select("SELECT topic, value FROM LAKE");
    expect(new Set(rows.map(({ topic }) => topic)).size).toBe(names.length + 3);
    for (const { topic, value } of rows) {
      if (long.includes(value)) expect(topic).toMatch(/^é{33}~[0-9a-f]{16}$/);
      else expect(topic).toBe(value);
    }
  });

  test("aborted messages and markers stay out, and an open transaction is waited for", async () => {
    const { lake, broker, partition } = await open();
    const [kept, dropped] = [1, 2].map((id) => directProducer(() => partition, id));
    await send(partition, "plain");
    await kept.send("committed");
    await dropped.send("aborted");
    await dropped.end(false);
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["plain"]);
    await kept.end(true);
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["plain", "committed"]);
  });

  test("it begins at the partition's start, even inside a batch", async () => {
    const { lake, broker, partition } = await open({ lake: false });
    await send(partition, "a", "b", "c");
    await partition.deleteBefore(1);
    await broker.topics.change(partition.topic, { settings: { lake: true } });
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["b", "c"]);
    expect(broker.lake.status()).toMatchObject([{ missed: undefined, written: { files: 1, rows: 2 } }]);
  });

  test("a batch that cannot be read is reported, and stops nothing", async () => {
    const { lake, broker, partition } = await open();
    const garbled = batchOf(["lost", "too"], { compression: "gzip" });
    compressSync("gzip", Buffer.of(127, 1)).copy(garbled.fill(0, BATCH_HEADER_BYTES), BATCH_HEADER_BYTES);
    await appendBatch(partition, sealBatch(garbled));
    await sendEach(partition, ["rotten", "sound"]);
    const file = join(broker.dataDir, (await partition.spans[0].log.segments(0, 1))[0].file);
    const bytes = readFileSync(file);
    bytes[bytes.indexOf("rotten")] ^= 1;
    writeFileSync(file, bytes, { flag: "r+" });
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["sound"]);
    expect(broker.lake.status()).toMatchObject([{ missed: { offsets: 3 }, failure: undefined }]);
  });
});

describe("when it is written", () => {
  test("a sealed segment goes at once, and the rest within five minutes", async () => {
    const { lake, clock, broker, partition } = await open({ segmentBytes: 1024 });
    await sendEach(partition, numbered(10));
    await broker.lake.runDue();
    const active = (await partition.spans[0].log.segments(0, 100)).at(-1);
    expect(active.startOffset).toBeGreaterThan(0);
    expect(await lake.values()).toEqual(numbered(active.startOffset));
    clock.time += 4 * MINUTE_MS;
    await broker.lake.runDue();
    expect(broker.lake.status()).toMatchObject([{ lagMs: 4 * MINUTE_MS }]);
    clock.time += MINUTE_MS;
    await expect.poll(() => broker.lake.status()[0].lagMs).toBe(0);
    expect(await lake.values()).toEqual(numbered(10));
  });

  test("a large segment is read a file at a time", async () => {
    let mostBytes = 0;
    const encode = (request) => {
      mostBytes = Math.max(mostBytes, Buffer.concat(request.runs).length);
      return encodeLakeFile(request);
    };
    const { lake, broker, partition } = await open({}, { lake: { encode, fileBytes: 4_000 } });
    await Promise.all(numbered(100).map((value) => send(partition, value)));
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(numbered(100));
    expect(mostBytes).toBeLessThan(4_500);
  });

  test("batches that expand a thousandfold end a file early", async () => {
    const { lake, broker, partition } = await open({}, { fileBytes: 100_000 });
    const batch = () => batchOf(["x".repeat(5_000_000)], { compression: "zstd" });
    await Promise.all([1, 2, 3].map(() => appendBatch(partition, batch())));
    await broker.lake.runDue(ALL);
    expect(lake.files()).toHaveLength(3);
    expect(await lake.select(`SELECT "offset" FROM LAKE ORDER BY 1`)).toEqual(
      [0n, 1n, 2n].map((offset) => ({ offset })),
    );
  });
});

describe("exactly once", () => {
  test("whichever call a crash comes before or after", async () => {
    const opened = await open();
    const { lake, options } = opened;
    let { broker } = opened;
    const sent = [];
    let crashes = 0;
    for (let survived = false, at = 0; !survived; at++) {
      let moments = 0;
      const step = () => {
        if (moments++ >= at) throw new Error("Crashed");
      };
      lake.around = async (call) => {
        step();
        const result = await call();
        step();
        return result;
      };
      await send(partitionOf(broker, "t"), `before ${at}`);
      await broker.lake.runDue(ALL);
      survived = moments <= at;
      crashes += Number(!survived);
      // The next file would now cover other offsets than the one that was cut short.
      await send(partitionOf(broker, "t"), `after ${at}`);
      sent.push(`before ${at}`, `after ${at}`);
      if (at % 4 === 0) broker = await restart(broker, options);
      lake.heal();
      await broker.lake.runDue(ALL);
    }
    expect(crashes).toBeGreaterThan(10);
    expect(await lake.values()).toEqual(sent);
    const [progress] = readdirSync(join(lake.folder, "lake-progress"));
    expect(readdirSync(join(lake.folder, "lake-progress", progress))).toHaveLength(1);
  });

  test("files that the user took away are not written again", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "taken");
    await broker.lake.runDue(ALL);
    rmSync(join(lake.folder, "lake"), { recursive: true });
    const again = await restart(broker, options);
    await send(partitionOf(again, "t"), "new");
    await again.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["new"]);
  });

  test("without its progress it writes all again, and no file is taken for an older one", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "old");
    await broker.lake.runDue(ALL);
    await send(partition, "new");
    rmSync(join(lake.folder, "lake-progress"), { recursive: true });
    await (await restart(broker, options)).lake.runDue(ALL);
    expect(await lake.values()).toEqual(["old", "old", "new"]);
  });

  test("a claim that ends inside a batch, after offsets were used again, splits it", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "a");
    await broker.lake.runDue(ALL);
    await send(partition, "b", "c", "d");
    const claim = { key: fileKeyOf(partition, 0, 1, 3), endOffset: 3 };
    const path = join(lake.folder, progressPrefixOf(partition), `${padded(3)}.json`);
    writeFileSync(path, JSON.stringify({ version: 1, offset: 1, claim }));
    await (await restart(broker, options)).lake.runDue(ALL);
    expect(await lake.values()).toEqual(["a", "b", "c", "d"]);
  });

  test("a topic that is made again adds to the files of its namesake", async () => {
    const { lake, broker, partition } = await open();
    await send(partition, "first life");
    await broker.lake.runDue(ALL);
    await broker.topics.delete(partition.topic);
    await send(await createPartition(broker, { name: "t", settings: { lake: true } }), "second life");
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["first life", "second life"]);
  });

  test("compaction waits for the lake, and brings nothing back", async () => {
    const { lake, clock, broker, partition } = await open({ cleanupPolicy: "compact", segmentBytes: 1024 });
    const compact = async () => {
      clock.time += 10 * MINUTE_MS;
      await broker.runUpkeep();
    };
    lake.fail();
    await sendEach(
      partition,
      numbered(12).map((value) => ({ key: "k", value })),
    );
    await compact();
    expect(await valuesOf(partition)).toHaveLength(12);
    lake.heal();
    await broker.lake.runDue(ALL);
    await compact();
    expect(await valuesOf(partition)).toHaveLength(1);
    await send(partition, { key: "k", value: "last" });
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual([...numbered(12), "last"]);
  });

  test("a restore that loses the tail goes on after the jump in offsets", async () => {
    const site = new Site();
    const lake = lakeIn(site.folder);
    const options = { lake: { encode: encodeLakeFile } };
    const lost = await site.serve(options);
    const partition = await createPartition(lost, { name: "t", settings: { lake: true } });
    await send(partition, "written");
    await lost.lake.runDue(ALL);
    await send(partition, "mirrored");
    await lost.mirror.catchUp();
    // The file of "mirrored" and "lost" is claimed, and never arrives.
    lost.faults.fault = ({ kind, key }) => (key.startsWith("lake-") || kind !== "put" ? undefined : "down");
    await send(partition, "lost");
    await lost.lake.runDue(ALL);
    await site.lose(lost);

    const restored = await site.serveRestored(options);
    expect(await send(partitionOf(restored, "t"), "new")).toBeGreaterThan(1e12);
    await restored.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["written", "mirrored", "new"]);
    expect(restored.lake.status()).toMatchObject([{ lagMs: 0, failure: undefined, missed: undefined }]);
  });

  test("an old copy of the folder writes nothing, though it starts before the mirror can refuse it", async () => {
    const site = new Site();
    const options = { lake: { encode: encodeLakeFile } };
    const first = await site.serve(options);
    await createPartition(first, { name: "t", settings: { lake: true } });
    await first.close();
    const dataDir = temporaryFolder();
    cpSync(first.dataDir, dataDir, { recursive: true });
    const real = await site.serve({ ...options, dataDir: first.dataDir });
    await send(partitionOf(real, "t"), "real");

    const faults = new Faults();
    faults.fault = ({ key }) => (key.startsWith("node-") ? "down" : undefined);
    const copy = await site.serve({ ...options, dataDir, faults });
    await send(partitionOf(copy, "t"), "stray");
    await copy.lake.runDue(ALL);
    await real.lake.runDue(ALL);
    expect(await lakeIn(site.folder).values()).toEqual(["real"]);
  });

  test("a leader that wakes after its successor has gone on writes nothing twice", async () => {
    const lake = testLake();
    const cluster = await openTestCluster({ broker: lake.options });
    await cluster.node(1).topics.create({ name: "t", settings: { lake: true } });
    const first = await cluster.leaderOf("t");
    await send(first.partition, "a");
    await first.broker.lake.runDue(ALL);
    const follower = cluster.brokers.find((each) => each !== first.broker);
    expect(await follower.topics.holdsOf(partitionOf(follower, "t"))).toEqual([
      { offset: 1, holder: "the data lake" },
    ]);

    await send(first.partition, "b");
    let wake: () => void;
    lake.around = (call) => {
      lake.heal();
      return new Promise((resolve) => {
        wake = resolve;
      }).then(call);
    };
    const asleep = first.broker.lake.runDue(ALL);
    await expect.poll(() => wake).toBeDefined();
    await first.broker.cluster.handOver();
    const second = await cluster.leaderOf("t");
    expect(second.broker).not.toBe(first.broker);
    // The sleeper's step is taken and deleted meanwhile, and the user moves the file with "b" away.
    for (const value of ["c", "d"]) {
      await send(second.partition, value);
      await second.broker.lake.runDue(ALL);
    }
    rmSync(lake.files()[1]);
    wake();
    await asleep;
    expect(await lake.values()).toEqual(["a", "d"]);
  });
});

describe("an outage", () => {
  async function expiredInOutage() {
    const space = { freeBytes: 50e9, totalBytes: 100e9 };
    const disk = { ...realDisk, space: async () => space };
    const opened = await open({ retentionMs: 20 * MINUTE_MS }, { disk, storage: "kv" });
    const { lake, clock, broker, partition } = opened;
    lake.fail();
    await send(partition, "a", "b");
    clock.time += 30 * MINUTE_MS;
    await send(partition, "c");
    await broker.lake.runDue();
    await broker.runUpkeep();
    expect(broker.lake.status()).toMatchObject([{ failure: { message: "The bucket is down" } }]);
    expect(partition.startOffset).toBe(0);
    return { ...opened, space };
  }

  test("keeps retention waiting, and is caught up with", async () => {
    const { lake, broker, partition } = await expiredInOutage();
    lake.heal();
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["a", "b", "c"]);
    expect(broker.lake.status()).toMatchObject([{ failure: undefined, missed: undefined }]);
    await expect.poll(() => partition.startOffset).toBe(2);
  });

  test("does not fill the disk, and what that cost is remembered", async () => {
    const { lake, options, broker, partition, space } = await expiredInOutage();
    space.freeBytes = 1e9;
    await expect.poll(() => partition.startOffset).toBe(2);
    lake.heal();
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["c"]);
    const again = await restart(broker, options);
    await again.lake.runDue();
    expect(again.lake.status()).toMatchObject([{ missed: { offsets: 2 } }]);
  });

  test("counts what compaction removes meanwhile, and not what it had removed before the lake began", async () => {
    const space = { freeBytes: 50e9, totalBytes: 100e9 };
    const settings = { cleanupPolicy: "compact", segmentBytes: 1024, lake: false };
    const opened = await open(settings, { disk: { ...realDisk, space: async () => space } });
    const { lake, clock, options, broker, partition } = opened;
    const overwrite = (count, from) =>
      sendEach(
        partition,
        numbered(count, from).map((value) => ({ key: "k", value })),
      );
    const compacted = async () => {
      clock.time += 10 * MINUTE_MS;
      await broker.runUpkeep();
      return valuesOf(partition);
    };
    await overwrite(12, 0);
    expect(await compacted()).toHaveLength(1);
    await broker.topics.change(partition.topic, { settings: { lake: true } });
    await broker.lake.runDue(ALL);
    expect(broker.lake.status()).toMatchObject([{ missed: undefined }]);

    lake.fail();
    await overwrite(8, 12);
    space.freeBytes = 1e9;
    await expect.poll(compacted).toHaveLength(1);
    const again = await restart(broker, options);
    lake.heal();
    await again.lake.runDue(ALL);
    expect(await lake.values()).toEqual([...numbered(1, 11), ...numbered(1, 19)]);
    expect(again.lake.status()).toMatchObject([{ missed: { offsets: 7 } }]);
  });

  test("that a start falls into shows as lag", async () => {
    const { options, clock, broker } = await expiredInOutage();
    const again = await restart(broker, options);
    await again.lake.runDue();
    clock.time += MINUTE_MS;
    expect(again.lake.status()[0].lagMs).toBeGreaterThanOrEqual(MINUTE_MS);
  });

  test("a node that has lost its --mirror says so", async () => {
    const { broker, partition } = await open();
    await send(partition, "a");
    const plain = await restart(broker);
    await plain.lake.runDue();
    expect(plain.lake.status()[0].failure.message).toMatch(/without --mirror/);
  });
});

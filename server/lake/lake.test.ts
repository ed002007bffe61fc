import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BATCH_HEADER_BYTES, sealBatch } from "../../engine/records/batch-header";
import { buildBatch } from "../../engine/records/build-batch";
import { compressSync } from "../../engine/records/compression";
import { appendBatch, batchOf, createPartition, send } from "../../engine/testing/messages";
import { MINUTE_MS } from "../../engine/topics/testing/origins";
import { directProducer } from "../../engine/topics/transactions/testing/batches";
import { encodeLakeFile } from "./encode";
import { ALL, DAY_MS, numbered, open, sendEach } from "./testing/open";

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

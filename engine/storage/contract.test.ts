import { describe, expect, test } from "vitest";
import { BATCH, baseOffsetOf, batchesIn, hasValidChecksum } from "../records/batch-header";
import { rebuildBatch } from "../records/build-batch";
import { recordsOf } from "../records/read-records";
import { logBytes } from "../testing/folders";
import { batchOf, messagesIn } from "../testing/messages";
import {
  append,
  deleteIndexes,
  fill,
  offsetsIn,
  range,
  readLog,
  SMALL_FILES,
  STAMP,
  storageFixture,
} from "./testing/storage-fixture";
import { ENGINE_NAMES } from "./types";

const stateOf = async (log) => ({
  startOffset: log.startOffset,
  endOffset: log.endOffset,
  sizeBytes: log.sizeBytes,
  messages: await readLog(log),
});

describe.each(ENGINE_NAMES)("%s", (engine) => {
  async function setUp() {
    const fixture = await storageFixture();
    /** A disk engine must give the same after a restart, and again with its indexes gone. */
    async function expectToSurviveRestarts(id = 100, startOffset = 0) {
      if (engine === "memory") return;
      const before = await stateOf(fixture.log(engine, id, startOffset));
      for (const whileClosed of [undefined, deleteIndexes]) {
        await fixture.reopen(whileClosed);
        expect(await stateOf(fixture.log(engine, id, startOffset))).toEqual(before);
        expect(fixture.storage.context.health.damage).toEqual([]);
      }
    }
    return { fixture, log: fixture.log(engine), expectToSurviveRestarts };
  }

  test("an empty log holds nothing and starts where it is told", async () => {
    const { fixture } = await setUp();
    const log = fixture.log(engine, 101, 500);
    expect(await stateOf(log)).toEqual({ startOffset: 500, endOffset: 500, sizeBytes: 0, messages: [] });
    expect(await log.seekTime(0)).toBe(500);
    expect(await log.segments(0, 10)).toEqual([]);
    expect(append(log, "a")).toBe(500);
  });

  test("a batch comes back as it went in, with its offset and epoch, the moment it is appended", async () => {
    const { log } = await setUp();
    append(log, "a");
    const batch = batchOf(["b", "c"], { compression: "gzip" });
    const original = Buffer.from(batch);
    expect(log.append(batch, STAMP, SMALL_FILES)).toBe(1);
    expect(batch).toEqual(original);
    batch.fill(0);

    const stored = await log.read(2, 1_000);
    expect(baseOffsetOf(stored)).toBe(1);
    expect(stored.readInt32BE(BATCH.leaderEpoch)).toBe(STAMP.epoch);
    expect(stored.subarray(BATCH.magic)).toEqual(original.subarray(BATCH.magic));
  });

  test("a read returns whole batches within its limits, and the first whatever its size", async () => {
    const { log } = await setUp();
    fill(log, 5);
    const batchBytes = log.sizeBytes / 5;
    const countIn = async (...args) => [...batchesIn(await log.read(...args))].length;
    expect(await countIn(0, 1)).toBe(1);
    expect(await countIn(0, batchBytes * 2 - 1)).toBe(1);
    expect(await countIn(0, 1_000_000, 6)).toBeLessThanOrEqual(3);
    expect(await countIn(6, 1_000_000, 6)).toBe(0);
    expect(await countIn(10, 1_000_000)).toBe(0);
  });

  test("a log rolls over many files and takes a batch larger than one", async () => {
    const { log, expectToSurviveRestarts } = await setUp();
    fill(log, 400);
    append(log, "x".repeat(3 * 1024 * 1024));
    fill(log, 3);
    expect(await offsetsIn(log)).toEqual(range(0, 807));
    const segments = await log.segments(0, 1_000);
    expect(segments.length).toBeGreaterThan(3);
    expect(segments.map((each) => each.startOffset)).toEqual([
      0,
      ...segments.slice(0, -1).map((each) => each.endOffset),
    ]);
    expect(await log.segments(segments[1].endOffset, 1)).toEqual([segments[2]]);
    await expectToSurviveRestarts();
  });

  test("offsets go past 2^32, and a follower may skip some", async () => {
    const { fixture, expectToSurviveRestarts } = await setUp();
    const start = 2 ** 32 - 3;
    const log = fixture.log(engine, 2 ** 40, start);
    fill(log, 3);
    expect(log.append(batchOf(["far"]), STAMP, SMALL_FILES, 2 ** 52)).toBe(2 ** 52);
    expect(() => log.append(batchOf(["back"]), STAMP, SMALL_FILES, start)).toThrow(/cannot take/);
    expect(await offsetsIn(log)).toEqual([...range(start, start + 6), 2 ** 52]);
    await expectToSurviveRestarts(2 ** 40, start);
  });

  test("index entries name each batch, and a time lookup works on timestamps out of order", async () => {
    const { fixture, log } = await setUp();
    const timestamps = range(0, 300).map((step) => 1_000 + step * 10 - (step % 3) * 25);
    for (const timestamp of timestamps) {
      fixture.time++;
      append(log, { value: "v", timestamp });
    }
    const entries = await log.entries(250, 20);
    expect(entries.map((entry) => [entry.baseOffset, entry.endOffset, entry.appendedAt])).toEqual(
      range(250, 270).map((offset) => [offset, offset + 1, 5_001 + offset]),
    );
    for (const wanted of [0, 1_001, 2_500, 3_970, 9_999]) {
      const first = timestamps.findIndex((timestamp) => timestamp >= wanted);
      expect(await log.seekTime(wanted)).toBe(first < 0 ? 300 : first);
    }
  });

  test("truncation removes the tail, and its offsets take other batches", async () => {
    const { log, expectToSurviveRestarts } = await setUp();
    fill(log, 300);
    await log.truncate(250);
    expect(log.endOffset).toBe(250);
    append(log, "other");
    expect((await readLog(log, 248)).map(({ value }) => value)).toEqual(["v248", "v249", "other"]);
    await expectToSurviveRestarts();
  });

  test("dropping the head moves the start, also into a batch and past the end", async () => {
    const { fixture, log, expectToSurviveRestarts } = await setUp();
    fill(log, 50);
    fixture.time = 9_000;
    fill(log, 50);
    await log.dropHead(151);
    expect([log.startOffset, log.oldestAppendedAt]).toEqual([151, 9_000]);
    expect(await offsetsIn(log, 0)).toEqual(range(150, 200));
    await expectToSurviveRestarts();

    await fixture.log(engine).dropHead(1_000);
    expect(await stateOf(fixture.log(engine))).toEqual({
      startOffset: 1_000,
      endOffset: 1_000,
      sizeBytes: 0,
      messages: [],
    });
    await expectToSurviveRestarts();
    expect(append(fixture.log(engine), "a")).toBe(1_000);
  });

  test("a rewrite keeps, replaces and releases batches, while appends go on", async () => {
    const { log, expectToSurviveRestarts } = await setUp();
    fill(log, 90);
    await log.rewrite(6, 180, async (batch) => {
      const fate = (baseOffsetOf(batch) / 2) % 3;
      if (baseOffsetOf(batch) === 60) fill(log, 1);
      if (fate === 0) return batch;
      return fate === 1 ? rebuildBatch(batch, (await recordsOf(batch)).slice(1)) : undefined;
    });
    const kept = range(6, 180).filter((offset) => [0, 1, 3].includes(offset % 6));
    expect(await offsetsIn(log)).toEqual([...range(0, 6), ...kept, 180, 181]);
    await expectToSurviveRestarts();
  });

  test("releasing the first batch makes the next one the oldest", async () => {
    const { fixture, log } = await setUp();
    fill(log, 1);
    fixture.time = 9_000;
    fill(log, 1);
    await log.rewrite(0, 2, () => undefined);
    expect(log.oldestAppendedAt).toBe(9_000);
  });

  test("releasing the last batch leaves the end where it was", async () => {
    const { fixture, log, expectToSurviveRestarts } = await setUp();
    fill(log, 2);
    await log.rewrite(0, 4, () => undefined);
    expect(await stateOf(log)).toEqual({ startOffset: 0, endOffset: 4, sizeBytes: 0, messages: [] });
    await expectToSurviveRestarts();
    expect(append(fixture.log(engine), "a")).toBe(4);
  });

  test("one append serves many logs, each at its own offset", async () => {
    const { fixture, expectToSurviveRestarts } = await setUp();
    const logs = [10, 20, 30].map((start) => fixture.log(engine, 200 + start, start));
    const stamps = logs.map((_, group) => ({ ...STAMP, group }));
    expect(fixture.storage.engines[engine].appendToMany(logs, batchOf(["all"]), stamps, SMALL_FILES)).toEqual(
      [10, 20, 30],
    );
    for (const log of logs) {
      const run = await log.read(0, 1_000);
      expect(hasValidChecksum(run, 0, run.length)).toBe(true);
      expect(await messagesIn(run)).toEqual([{ offset: log.startOffset, value: "all" }]);
    }
    await expectToSurviveRestarts(220, 20);
  });

  test("a removed log stays removed, its space returns, and its neighbour is whole", async () => {
    const { fixture, log } = await setUp();
    fill(fixture.log(engine, 101), 2);
    fill(log, 1_000);
    await log.remove();
    await fixture.storage.engines.kv.collect();
    expect(fixture.storage.engines[engine].usedBytes).toBeLessThan(6_000);
    if (engine !== "memory") await fixture.reopen(deleteIndexes);
    expect(logBytes(fixture.dataDir)).toBeLessThan(6_000);
    expect([...fixture.storage.engines[engine].logIds()]).toEqual([101]);
    expect(await offsetsIn(fixture.log(engine, 101))).toEqual(range(0, 4));
  });
});

import {
  appendFileSync,
  linkSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { crc32c } from "../common/checksum";
import { buildBatch } from "../records/build-batch";
import { temporaryFolder } from "../testing/broker";
import { filesIn, flipByte, LOG_FILES, locate } from "../testing/folders";
import { batchOf } from "../testing/messages";
import { seeded } from "../testing/random";
import { realDisk } from "./files/disk";
import { killed, ONE_FILE } from "./testing/faults";
import {
  append,
  deleteIndexes,
  fill,
  offsetsIn,
  range,
  readLog,
  STAMP,
  storageFixture,
} from "./testing/storage-fixture";

const lastLogFile = (dataDir) => join(dataDir, filesIn(dataDir, LOG_FILES).at(-1));

describe.each(["kv", "segment"])("%s", (engine) => {
  test("appends of one turn share one write and one sync", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const log = (await storageFixture({ disk, fileBytes: 2 ** 20 })).log(engine);
    log.append(batchOf(["first"]), STAMP, ONE_FILE);
    await log.progress.sync();
    disk.sync.mockClear();
    for (const value of range(0, 200)) log.append(batchOf([`${value}`]), STAMP, ONE_FILE);
    await log.progress.sync();
    expect(disk.sync).toHaveBeenCalledTimes(1);
  });

  test("with flush: interval the write comes at once and the sync by itself later", async () => {
    const log = (await storageFixture()).log(engine);
    log.append(batchOf(["a"]), STAMP, { ...ONE_FILE, flush: "interval" });
    await log.read(0, 100);
    expect(log.progress.written).toBe(log.progress.appended);
    await expect.poll(() => log.progress.synced).toBe(log.progress.appended);
  });

  test.each([
    ["garbage", () => Buffer.from("not a frame, but long enough to have been the header of one")],
    ["half a frame", (bytes) => bytes.subarray(40, 100)],
  ])("a torn tail of %s is cut off, and the log goes on", async (_, tornBytes) => {
    const fixture = await storageFixture();
    fill(fixture.log(engine), 3);
    await fixture.reopen((dataDir) =>
      appendFileSync(lastLogFile(dataDir), tornBytes(readFileSync(lastLogFile(dataDir)))),
    );
    fill(fixture.log(engine), 1);
    expect(fixture.warnings).toEqual(["Cutting off an unfinished write"]);
    await fixture.reopen();
    expect(await offsetsIn(fixture.log(engine))).toEqual(range(0, 8));
    expect(fixture.storage.context.health.damage).toEqual([]);
  });

  describe.each([
    ["its indexes", () => {}],
    ["no indexes", deleteIndexes],
  ])("with %s", (_, editIndexes) => {
    test.each([
      ["a batch", 0],
      ["a frame's header", -100],
    ])("damage to %s is reported, never served and never cut away", async (_, distance) => {
      const fixture = await storageFixture();
      fill(fixture.log(engine), 40);
      fill(fixture.log(engine, 101), 2);
      let damaged: ReturnType<typeof locate>;
      await fixture.reopen((dataDir) => {
        damaged = locate(dataDir, "v10");
        flipByte(damaged.path, damaged.position + distance);
        editIndexes(dataDir);
      });
      const log = fixture.log(engine);
      expect((await log.read(0, 100_000)).length).toBe(
        (await log.entries(0, 5)).reduce((sum, each) => sum + each.sizeBytes, 0),
      );
      await expect(log.read(10, 100)).rejects.toMatchObject({
        code: "DATA_DAMAGED",
        message: expect.stringContaining(damaged.file),
      });
      const [report] = fixture.storage.context.health.damage;
      expect(report.file).toBe(damaged.file);
      expect(damaged.position - report.position).toBeLessThan(150);
      expect(await offsetsIn(log, 12)).toEqual(range(12, 80));
      expect(await offsetsIn(fixture.log(engine, 101))).toEqual(range(0, 4));
      expect(append(log, "more")).toBe(80);
    });

    test("a damaged file header loses nothing", async () => {
      const fixture = await storageFixture();
      fill(fixture.log(engine), 40);
      await fixture.reopen((dataDir) => {
        for (const name of filesIn(dataDir, LOG_FILES)) flipByte(join(dataDir, name), 9);
        editIndexes(dataDir);
      });
      expect(await offsetsIn(fixture.log(engine))).toEqual(range(0, 80));
      expect(fixture.storage.context.health.damage[0].position).toBe(0);
    });
  });

  test("a file that lost synced bytes from its end is damaged, and its offsets are not used again", async () => {
    const fixture = await storageFixture();
    fill(fixture.log(engine), 3);
    await fixture.reopen((dataDir) =>
      truncateSync(lastLogFile(dataDir), statSync(lastLogFile(dataDir)).size - 5),
    );
    expect(fixture.storage.context.health.damage).toHaveLength(1);
    await expect(fixture.log(engine).read(4, 100)).rejects.toMatchObject({ code: "DATA_DAMAGED" });
    expect(append(fixture.log(engine), "next")).toBe(6);
    expect(await offsetsIn(fixture.log(engine), 6)).toEqual([6]);
  });

  test("damage that no recorded sync covers yet does not take the batches after it", async () => {
    const fixture = await storageFixture();
    fill(fixture.log(engine), 6);
    await fixture.log(engine).progress.sync();
    await killed(fixture)((dataDir) => {
      const { path, position } = locate(dataDir, "v4");
      flipByte(path, position);
    });
    expect(await offsetsIn(fixture.log(engine), 6)).toEqual(range(6, 12));
    expect(fixture.storage.context.health.damage).toHaveLength(1);
  });

  test("a log file inside a message is not taken for frames when the scan looks past damage", async () => {
    const inner = await storageFixture();
    fill(inner.log(engine, 100, 900), 3);
    await inner.close();
    const fixture = await storageFixture();
    const value = Buffer.concat([Buffer.from("outer"), readFileSync(lastLogFile(inner.dataDir))]);
    fixture
      .log(engine)
      .append(buildBatch([{ key: null, value, headers: [], timestamp: 0 }]), STAMP, ONE_FILE);
    append(fixture.log(engine), "after");
    await fixture.reopen((dataDir) => {
      flipByte(locate(dataDir, "outer").path, 41);
      deleteIndexes(dataDir);
    });
    expect(await readLog(fixture.log(engine), 1)).toEqual([{ offset: 1, value: "after" }]);
  });

  test("a failed sync is final for its log", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const fixture = await storageFixture({ disk });
    const log = fixture.log(engine);
    fill(log, 1);
    await log.progress.sync();
    disk.sync.mockClear().mockRejectedValueOnce(Object.assign(new Error("EIO"), { code: "EIO" }));
    fill(log, 1);
    await expect(log.progress.sync()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    await expect(log.progress.sync()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    expect(() => fill(log, 1)).toThrow(/takes no more writes/);
    expect(disk.sync).toHaveBeenCalledTimes(1);
    expect((await readLog(log)).slice(0, 2)).toHaveLength(2);
  });

  test("short writes are completed", async () => {
    const disk = {
      ...realDisk,
      writeNow: (fd, parts, at) => realDisk.writeNow(fd, [parts[0].subarray(0, 777)], at),
    };
    const fixture = await storageFixture({ disk });
    fill(fixture.log(engine), 30);
    await fixture.reopen(deleteIndexes);
    expect(await offsetsIn(fixture.log(engine))).toEqual(range(0, 60));
  });

  describe("large writes that are synced", () => {
    async function appendMixed(log, random) {
      const values = range(0, 12).map((at) =>
        `${at}`.repeat(random.pick([1, 4_000, 300_000, 2_300_000]) + random.below(5_000)),
      );
      for (const value of values) {
        log.append(batchOf([value]), STAMP, ONE_FILE);
        if (random.chance(0.7)) await log.progress.sync();
      }
      await log.progress.sync();
      return values;
    }

    test.each([
      ["the page cache is skipped", realDisk.writeDirect],
      ["the system has no direct writes", async () => 0],
      [
        "a direct write ends within a block",
        async (fd, parts, at) => realDisk.writeNow(fd, [parts[0].subarray(0, 5_000)], at),
      ],
    ])("are whole when %s", async (_, writeDirect) => {
      const disk = { ...realDisk, writeDirect: vi.fn(writeDirect) };
      const fixture = await storageFixture({ disk, fileBytes: 2 ** 23 });
      const values = await appendMixed(fixture.log(engine), seeded(1));
      expect(disk.writeDirect).toHaveBeenCalled();
      const expected = values.map((value) => crc32c(Buffer.from(value)));
      const stored = async () =>
        (await readLog(fixture.log(engine))).map(({ value }) => crc32c(Buffer.from(value)));
      expect(await stored()).toEqual(expected);
      await killed(fixture)(deleteIndexes);
      expect(await stored()).toEqual(expected);
    });

    test("stay in the page cache, in the next files too, for as long as reads pay for it", async () => {
      const disk = { ...realDisk, writeDirect: vi.fn(realDisk.writeDirect) };
      const log = (await storageFixture({ disk, fileBytes: 2 ** 20 })).log(engine);
      const appendLarge = () => {
        log.append(batchOf(["x".repeat(600_000)]), STAMP, { flush: "always", segmentBytes: 2 ** 20 });
        return log.progress.sync();
      };
      await appendLarge();
      expect(disk.writeDirect.mock.settledResults[0].value).toBeGreaterThan(590_000);
      await log.read(0, 1);
      for (const _ of range(0, 4)) await appendLarge();
      expect(disk.writeDirect).toHaveBeenCalledTimes(1);
      await appendLarge();
      expect(disk.writeDirect).toHaveBeenCalledTimes(2);
    });
  });

  test("a file of a later format is refused by name", async () => {
    const fixture = await storageFixture();
    fill(fixture.log(engine), 1);
    const reopened = fixture.reopen((dataDir) => {
      const bytes = readFileSync(lastLogFile(dataDir));
      bytes.writeUInt32LE(2, 4);
      bytes.writeUInt32LE(crc32c(bytes.subarray(0, 32)), 32);
      writeFileSync(lastLogFile(dataDir), bytes);
    });
    await expect(reopened).rejects.toThrow(/\.log has format version 2/);
  });
});

test.each([100, 5_000, 13_000])("a segment index with damage at byte %i is rebuilt", async (position) => {
  const fixture = await storageFixture();
  for (const value of range(0, 400)) fixture.log("segment").append(batchOf([`${value}`]), STAMP, ONE_FILE);
  await fixture.reopen((dataDir) => flipByte(join(dataDir, filesIn(dataDir, /\.index$/)[0]), position));
  expect(await offsetsIn(fixture.log("segment"))).toEqual(range(0, 400));
  expect(fixture.storage.context.health.damage).toEqual([]);
});

describe("a lost segment file is damage, not a gap", () => {
  test.each([
    [
      "the first, with its index",
      0,
      (path) => [".log", ".index"].forEach((end) => void rmSync(path.replace(".log", end))),
    ],
    [
      "one in the middle, with its index",
      1,
      (path) => [".log", ".index"].forEach((end) => void rmSync(path.replace(".log", end))),
    ],
    ["the last", 2, rmSync],
    ["the last, emptied", 2, (path) => truncateSync(path, 0)],
  ])("%s", async (_, lost, harm) => {
    const fixture = await storageFixture();
    for (const offset of range(0, 3)) append(fixture.log("segment"), `${offset}`.repeat(1_500));
    await fixture.reopen((dataDir) => harm(join(dataDir, filesIn(dataDir, LOG_FILES)[lost])));
    for (const whileClosed of [undefined, deleteIndexes]) {
      await fixture.reopen(whileClosed);
      const log = fixture.log("segment");
      const outcomes = await Promise.allSettled(range(0, 3).map((offset) => log.read(offset, 100)));
      expect(outcomes.map(({ reason }) => reason?.code)).toEqual(
        range(0, 3).map((at) => (at === lost ? "DATA_DAMAGED" : undefined)),
      );
      expect([log.startOffset, log.endOffset]).toEqual([0, 3]);
    }
  });

  test("one that vanishes from a running node, with its index", async () => {
    const fixture = await storageFixture();
    for (const value of range(0, 800))
      fixture.log("segment").append(batchOf([`${value}`]), STAMP, { ...ONE_FILE, segmentBytes: 40_000 });
    await fixture.reopen();
    for (const name of filesIn(fixture.dataDir, /0{20}\./)) rmSync(join(fixture.dataDir, name));
    const { openFiles } = fixture.storage.context;
    for (const _ of range(0, 2)) openFiles.closeUnused();
    for (const _ of range(0, 2)) {
      await expect(fixture.log("segment").read(150, 100)).rejects.toMatchObject({ code: "DATA_DAMAGED" });
    }
  });
});

test("a large file is freed bit by bit, but not under a hard link to it", async () => {
  const disk = { ...realDisk, truncate: vi.fn(realDisk.truncate) };
  const fixture = await storageFixture({ disk });
  for (const id of [100, 101]) append(fixture.log("segment", id), "x".repeat(13 * 2 ** 20));
  await fixture.reopen();
  const backup = join(temporaryFolder(), "backup");
  linkSync(join(fixture.dataDir, filesIn(fixture.dataDir, LOG_FILES)[0]), backup);
  disk.truncate.mockClear();
  for (const id of [100, 101]) await fixture.log("segment", id).remove();
  await expect.poll(() => disk.truncate.mock.calls.length).toBe(3);
  expect(statSync(backup).size).toBeGreaterThan(13 * 2 ** 20);
});

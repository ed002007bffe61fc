import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import { describe, expect, test, vi } from "vitest";
import { temporaryFolder } from "../testing/broker";
import { filesIn, flipByte, locate } from "../testing/folders";
import { batchOf } from "../testing/messages";
import { seeded, seeds } from "../testing/random";
import { realDisk } from "./files/disk";
import { entryKey } from "./kv/entry-codec";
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

describe("the kv index", () => {
  test("keeps a log's end when the header of its last frame is damaged after a kill", async () => {
    const fixture = await storageFixture();
    fill(fixture.log("kv", 101), 2);
    await fixture.log("kv", 101).dropHead(1);
    fill(fixture.log("kv"), 2);
    await fixture.log("kv", 101).dropHead(2);
    fill(fixture.log("kv", 500), 2);
    append(fixture.log("kv", 500), "last");
    await fixture.log("kv", 101).dropHead(3);
    await killed(fixture)((dataDir) => {
      const { path, position } = locate(dataDir, "last");
      flipByte(path, position - 100);
    });
    expect(append(fixture.log("kv", 500), "next")).toBe(5);
  });

  test("shows damage above the holes of a compacted log, even when it is rebuilt", async () => {
    const fixture = await storageFixture();
    fill(fixture.log("kv"), 2);
    await fixture.log("kv").rewrite(0, 2, () => undefined);
    for (const value of ["tombstone", "later"]) append(fixture.log("kv"), value);
    await fixture.reopen((dataDir) => {
      const { path, position } = locate(dataDir, "tombstone");
      flipByte(path, position - 100);
      deleteIndexes(dataDir);
    });
    await expect(readLog(fixture.log("kv"))).rejects.toMatchObject({ code: "DATA_DAMAGED" });
  });

  test("does not keep producers paused for appends that a failed sync has stranded", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const fixture = await storageFixture({ disk, fileBytes: 2 ** 30 });
    const [log, { backlog }] = [fixture.log("kv"), fixture.storage.context];
    fill(log, 1);
    await log.progress.sync();
    disk.sync.mockRejectedValueOnce(new Error("EIO"));
    const batch = batchOf(["v"]);
    for (let left = 300_000; left > 0; left--) log.append(batch, STAMP, ONE_FILE);
    expect(backlog.congested).toBe(true);
    await expect.poll(() => backlog.congested).toBe(false);
  });

  async function filled() {
    const fixture = await storageFixture();
    for (let round = 0; round < 30; round++) for (const id of [100, 101, 500]) fill(fixture.log("kv", id), 2);
    await fixture.log("kv", 101).rewrite(10, 20, () => undefined);
    return fixture;
  }

  async function expectWhole(fixture) {
    expect(await offsetsIn(fixture.log("kv", 100))).toEqual(range(0, 120));
    expect(await offsetsIn(fixture.log("kv", 101))).toEqual([...range(0, 10), ...range(20, 120)]);
    expect(await offsetsIn(fixture.log("kv", 500))).toEqual(range(0, 120));
    expect(fixture.storage.context.health.damage).toEqual([]);
  }

  test.each(seeds(12))("is rebuilt whichever of LevelDB's bytes are damaged, seed %i", async (seed) => {
    const random = seeded(seed);
    const fixture = await filled();
    // A second opening moves LevelDB's log into a table.
    if (seed % 2 === 0) await fixture.reopen();
    await fixture.reopen((dataDir) => {
      const paths = filesIn(dataDir, /^kv-index\/(\d+\.(ldb|log)|MANIFEST.*|CURRENT)$/).map((name) =>
        join(dataDir, name),
      );
      const [largest] = paths.sort((a, b) => statSync(b).size - statSync(a).size);
      const path = seed % 4 === 3 ? random.pick(paths) : largest;
      flipByte(path, random.below(statSync(path).size));
    });
    await expectWhole(fixture);
  });

  test.each([
    ["in the middle of a log", 100, 50],
    ["at the end of a log", 100, 120],
    ["in a log that has holes", 101, 50],
  ])("is rebuilt, while writes go on, when an entry %s vanishes", async (_, logId, endOffset) => {
    const fixture = await filled();
    await fixture.close();
    const db = new ClassicLevel(join(fixture.dataDir, "kv-index"), { keyEncoding: "buffer" });
    await db.del(entryKey(logId, endOffset));
    await db.close();
    await fixture.reopen();
    const writer = setInterval(() => fill(fixture.log("kv", 900), 1), 1);
    await expectWhole(fixture).finally(() => clearInterval(writer));
    expect(fixture.warnings).toEqual(["Rebuilding the damaged kv index from its log"]);
    expect(await offsetsIn(fixture.log("kv", 900))).toEqual(range(0, fixture.log("kv", 900).endOffset));
  });

  test("is rebuilt when it is an old copy from before a collection", async () => {
    const fixture = await filled();
    const oldIndex = temporaryFolder();
    await fixture.reopen((dataDir) => cpSync(join(dataDir, "kv-index"), oldIndex, { recursive: true }));
    fill(fixture.log("kv", 900), 200);
    await fixture.log("kv", 900).remove();
    await fixture.storage.engines.kv.collect();
    await fixture.reopen((dataDir) => {
      deleteIndexes(dataDir);
      cpSync(oldIndex, join(dataDir, "kv-index"), { recursive: true });
    });
    await expectWhole(fixture);
    expect([...fixture.storage.engines.kv.logIds()].sort()).toEqual([100, 101, 500]);
  });
});

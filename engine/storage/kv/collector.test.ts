import { expect, test } from "vitest";
import { leaderEpochOf } from "../../records/batch-header";
import { filesIn, flipByte, locate, logBytes } from "../../testing/folders";
import { batchOf } from "../../testing/messages";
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
} from "../testing/storage-fixture";

const collect = (fixture) => fixture.storage.engines.kv.collect();
const logFiles = (fixture) => filesIn(fixture.dataDir, /^kv\/.*\.log$/);

test("an idle log that wrote once to every file pins none of them", async () => {
  const fixture = await storageFixture();
  for (let round = 0; round < 40; round++) {
    fill(fixture.log("kv", 100), 1);
    fill(fixture.log("kv", 101), 25);
  }
  await fixture.log("kv", 101).dropHead(2_000);
  expect(logFiles(fixture).length).toBeGreaterThan(35);
  await collect(fixture);
  expect(logFiles(fixture).length).toBeLessThanOrEqual(3);

  const stateOf = async () => [
    await fixture.log("kv", 100).entries(0, 100),
    fixture.log("kv", 101).startOffset,
  ];
  const places = ([entries, start]) => [entries.map(({ oldestFile: _, ...entry }) => entry), start];
  const live = places(await stateOf());
  await fixture.reopen(deleteIndexes);
  expect(places(await stateOf())).toEqual(live);
  expect(await offsetsIn(fixture.log("kv", 100))).toEqual(range(0, 80));
});

test("the active file is collected too once it is idle", async () => {
  const fixture = await storageFixture({ fileBytes: 2 ** 27 });
  fill(fixture.log("kv", 100), 1);
  fill(fixture.log("kv", 101), 1_000);
  await fixture.log("kv", 101).remove();
  await collect(fixture);
  await collect(fixture);
  expect(fixture.storage.engines.kv.usedBytes).toBeLessThan(1_000);
  expect(await offsetsIn(fixture.log("kv", 100))).toEqual([0, 1]);
});

test("a deletion is carried forward while the file that it guards is left, and no longer", async () => {
  const fixture = await storageFixture();
  append(fixture.log("kv", 200), "deleted");
  fill(fixture.log("kv", 100), 30);
  await fixture.log("kv", 200).remove();
  for (const id of [300, 301]) {
    fill(fixture.log("kv", id), 100);
    await fixture.log("kv", id).remove();
    await collect(fixture);
  }
  expect(locate(fixture.dataDir, "deleted").file).toBe(logFiles(fixture)[0]);
  await fixture.reopen(deleteIndexes);
  expect([...fixture.storage.engines.kv.logIds()]).toEqual([100]);

  await fixture.log("kv", 100).remove();
  for (let round = 0; round < 3; round++) await collect(fixture);
  expect(logFiles(fixture)).toHaveLength(1);
  expect(fixture.storage.engines.kv.usedBytes).toBeLessThan(1_024);
});

test("a payload for many logs is stored once, also after it is moved for the few that still need it", async () => {
  const fixture = await storageFixture();
  const logs = range(100, 150).map((id) => fixture.log("kv", id, id));
  const batch = batchOf(["p".repeat(100_000)]);
  fixture.storage.engines.kv.appendToMany(
    logs,
    batch,
    logs.map(() => STAMP),
    SMALL_FILES,
  );
  await logs[0].progress.sync();
  expect(logBytes(fixture.dataDir)).toBeLessThan(150_000);

  await Promise.all(logs.slice(2).map((log) => log.remove()));
  await collect(fixture);
  await fixture.reopen(deleteIndexes);
  expect(logBytes(fixture.dataDir)).toBeLessThan(120_000);
  expect([...fixture.storage.engines.kv.logIds()]).toEqual([100, 101]);
  expect(await readLog(fixture.log("kv", 101, 101))).toEqual([{ offset: 101, value: "p".repeat(100_000) }]);
});

test("a file with a damaged batch that is still live is kept until that batch goes", async () => {
  const fixture = await storageFixture();
  append(fixture.log("kv", 100), "precious");
  append(fixture.log("kv", 102), "whole");
  fill(fixture.log("kv", 101), 100);
  await fixture.log("kv", 101).remove();
  const { file, path, position } = locate(fixture.dataDir, "precious");
  flipByte(path, position);
  await collect(fixture);
  expect(logFiles(fixture)).toContain(file);
  expect(fixture.storage.context.health.damage).toEqual([{ file, position: 40 }]);
  expect(await readLog(fixture.log("kv", 102))).toEqual([{ offset: 0, value: "whole" }]);

  await fixture.log("kv", 100).remove();
  await collect(fixture);
  expect(logFiles(fixture)).not.toContain(file);
  expect(fixture.storage.context.health.damage).toEqual([]);
});

test("the bounds of a log that never pauses are carried forward", async () => {
  const fixture = await storageFixture();
  const busy = fixture.log("kv", 100);
  fill(busy, 2);
  let isWriting = true;
  const writing = Promise.all(
    range(0, 3).map(async () => {
      for (; isWriting; await busy.progress.sync()) fill(busy, 1);
    }),
  );
  const dropped = busy.dropHead(2);
  fill(fixture.log("kv", 101), 100);
  await dropped;
  const [first] = logFiles(fixture);
  await fixture.log("kv", 101).remove();
  await collect(fixture).finally(() => (isWriting = false));
  await writing;
  expect(logFiles(fixture)).not.toContain(first);
  expect(fixture.warnings).toEqual([]);
});

/** A start removes a log whose topic a power cut took, and a cluster then gives the node that topic again. */
test("a removal that is carried forward spares a later log with the same id", async () => {
  const fixture = await storageFixture();
  append(fixture.log("kv", 200), "removed");
  fill(fixture.log("kv", 100), 30);
  fill(fixture.log("kv", 300), 100);
  await fixture.log("kv", 200).remove();
  fill(fixture.log("kv", 300), 100);
  fill(fixture.log("kv", 200), 2);
  await fixture.log("kv", 300).remove();
  await collect(fixture);
  expect(await offsetsIn(fixture.log("kv", 200))).toEqual(range(0, 4));
  await fixture.reopen(deleteIndexes);
  expect(await offsetsIn(fixture.log("kv", 200))).toEqual(range(0, 4));
});

test.each([1, 3])(
  "each of %i logs keeps its own epoch of a shared batch through a move and a rebuild",
  async (kept) => {
    const fixture = await storageFixture();
    const ids = range(100, 130);
    const logs = ids.map((id) => fixture.log("kv", id));
    const stamps = ids.map((id) => ({ group: id, epoch: id, sequence: 1 }));
    fixture.storage.engines.kv.appendToMany(logs, batchOf(["p".repeat(100_000)]), stamps, SMALL_FILES);
    const keptIds = ids.slice(-kept);
    const expectEpochs = async () => {
      for (const id of keptIds) expect(leaderEpochOf(await fixture.log("kv", id).read(0, 1))).toBe(id);
    };
    await expectEpochs();
    const before = logFiles(fixture);
    await Promise.all(logs.slice(0, -kept).map((log) => log.remove()));
    await collect(fixture);
    expect(logFiles(fixture)).not.toContain(before[0]);
    await expectEpochs();
    await fixture.reopen(deleteIndexes);
    await expectEpochs();
    expect(keptIds.map((id) => fixture.log("kv", id).lastEpoch)).toEqual(keptIds);
  },
);

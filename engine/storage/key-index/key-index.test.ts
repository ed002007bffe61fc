import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { checkKeyFile } from "./check-key-file";
import { flipByte, IndexedStorage, record } from "./testing/fixture";

const BATCH_RECORDS = 200;
const batchAt = (offset) => [{ start: offset, end: offset + 1 }];
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

/** Each record's key is `k` and its offset. */
async function fill(node, batches, logId = 1, prefix = "k") {
  for (let n = 0; n < batches; n++) {
    const { endOffset } = node.log(logId);
    await node.append(
      [logId],
      Array.from({ length: BATCH_RECORDS }, (_, at) => record(`${prefix}${endOffset + at}`)),
    );
  }
}

async function openIndexed(engine) {
  const node = await IndexedStorage.open(engine);
  await fill(node, 10);
  await node.storage.keyIndex.catchUp();
  return node;
}

describe.each(["kv", "segment"])("on %s", (engine) => {
  test("a lookup names the one batch, and what is not indexed yet", async () => {
    const node = await openIndexed(engine);
    await fill(node, 10, 2);
    await node.storage.keyIndex.catchUp();
    expect(await node.find(1, "key", "k450")).toEqual(batchAt(400));
    expect(await node.find(1, "tag", "k450")).toEqual([]);
    await node.append([1], [record("late")]);
    expect(await node.find(1, "key", "k450")).toEqual([...batchAt(400), ...batchAt(2000)]);
  });

  test("a growing file is indexed by itself, and again when its index is deleted", async () => {
    const node = await IndexedStorage.open(engine);
    await fill(node, 10);
    await eventually(async () => expect(await node.find(1, "key", "k450")).toEqual(batchAt(400)));
    await node.restart(() => rmSync(node.files("keys")[0]));
    await eventually(() => expect(node.files("keys")).toHaveLength(1));
  });

  test("a restart keeps the index as it is", async () => {
    const node = await openIndexed(engine);
    await node.restart();
    expect(await node.find(1, "key", "k450")).toEqual(batchAt(400));
  });

  test.each(["batch", "frame header"])(
    "a %s damaged before it was indexed is not passed over",
    async (part) => {
      const node = await IndexedStorage.open(engine);
      await fill(node, 10);
      const [path] = node.files("log");
      const [{ position }] = await node.storage.engines[engine].log(1, 0).entries(450, 1);
      await node.restart(() =>
        flipByte(path, part === "batch" ? readFileSync(path).indexOf("k450") : position + 17),
      );
      await node.storage.keyIndex.catchUp();
      await expect(node.recordsIn(1, await node.find(1, "key", "k450"))).rejects.toMatchObject({
        code: "DATA_DAMAGED",
      });
    },
  );
});

test("many small additions leave few sections", async () => {
  const node = await IndexedStorage.open("segment");
  for (let n = 0; n < 100; n++) {
    await fill(node, 1);
    await node.storage.keyIndex.catchUp();
  }
  const [segment] = await node.log().segments(0, 1);
  const { sections } = await node.storage.keyIndex.describe("segment", node.log(), segment, {
    from: 0,
    limit: 1,
  });
  expect(sections.length).toBeLessThanOrEqual(3);
  for (const offset of [0, 4000, 19_800])
    expect(await node.find(1, "key", `k${offset}`)).toEqual(batchAt(offset));
});

test("records with no key, tag or id take no room", async () => {
  const node = await IndexedStorage.open("segment");
  await node.append([1], Array(5000).fill(record(null, { other: "header" })));
  await node.storage.keyIndex.catchUp();
  expect(statSync(node.files("keys")[0]).size).toBeLessThan(100);
  expect(await node.find(1, "key", "")).toEqual([]);
});

test("a batch with too many entries is read by every lookup instead", async () => {
  const node = await IndexedStorage.open("kv");
  const logIds = Array.from({ length: 600 }, (_, n) => n + 1);
  await node.append(
    logIds,
    Array.from({ length: 1000 }, (_, n) => record(`k${n}`)),
  );
  await node.storage.keyIndex.catchUp();
  expect(statSync(node.files("keys")[0]).size).toBeLessThan(10_000);
  expect(await node.find(600, "key", "k999")).toEqual(batchAt(0));
});

test("a key that fills a batch for many logs is indexed once for each, in every batch", async () => {
  const node = await IndexedStorage.open("kv");
  const logIds = Array.from({ length: 600 }, (_, n) => n + 1);
  const records = Array.from({ length: 1000 }, (_, n) => record(n % 2 ? "odd" : "even"));
  await node.append(logIds, records);
  await node.append(logIds, records.slice(0, 2));
  await node.storage.keyIndex.catchUp();
  expect(await node.find(600, "key", "absent")).toEqual([]);
  expect(await node.recordsIn(600, await node.find(600, "key", "odd"))).toHaveLength(1002);
});

test("an index that outlived a cut of its log is not believed", async () => {
  const node = await openIndexed("segment");
  const [path] = node.files("keys");
  const stale = readFileSync(path);
  await node.log().truncate(400);
  await fill(node, 10, 1, "n");
  await node.restart(() => writeFileSync(path, stale));
  await node.storage.keyIndex.catchUp();
  expect(await node.find(1, "key", "n450")).toEqual(batchAt(400));
});

test("nothing is indexed while the disk is nearly full", async () => {
  const node = await IndexedStorage.open("segment");
  vi.spyOn(node.storage.diskGuard, "full", "get").mockReturnValue(true);
  await fill(node, 10);
  await node.storage.keyIndex.catchUp();
  expect(node.files("keys")).toEqual([]);
  expect(await node.find(1, "key", "k450")).toEqual([{ start: 0, end: 2000 }]);
});

test("the check finds a flipped bit in any byte, and passes a write that was cut short", async () => {
  const node = await IndexedStorage.open("segment");
  await node.append(
    [1],
    Array.from({ length: 20 }, (_, n) => record(`k${n}`)),
  );
  await node.storage.keyIndex.catchUp();
  const [path] = node.files("keys");
  const [file] = node.engine.allFiles();
  for (let position = 0; position < statSync(path).size; position++) {
    flipByte(path, position);
    expect((await checkKeyFile(file)).position).toBeLessThanOrEqual(position);
    flipByte(path, position);
  }
  for (let size = statSync(path).size; size >= 0; size--) {
    truncateSync(path, size);
    expect(await checkKeyFile(file)).toBeUndefined();
  }
});

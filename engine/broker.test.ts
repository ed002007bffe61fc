import { rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { realDisk } from "./storage/files/disk";
import { openTestBroker, restart, temporaryFolder } from "./testing/broker";
import { filesIn, flipByte, locate } from "./testing/folders";
import { createPartition, partitionOf, send, valuesOf } from "./testing/messages";
import { verifyDataDir } from "./verify";

const verify = (dataDir, rebuildIndexes = false) =>
  verifyDataDir({ dataDir, rebuildIndexes, onProgress() {} });

async function stoppedNode() {
  const broker = await openTestBroker();
  for (const storage of ["kv", "segment"]) {
    await send(await createPartition(broker, { name: `${storage}-topic`, storage }), `${storage}-value`);
  }
  await broker.close();
  return broker.dataDir;
}

describe("a data folder", () => {
  test("serves one node at a time, and only its own", async () => {
    const broker = await openTestBroker();
    await expect(openTestBroker({ dataDir: broker.dataDir })).rejects.toThrow(/in use by another process/);
    await expect(verify(broker.dataDir)).rejects.toThrow(/in use by another process/);
    await expect(restart(broker, { nodeId: 2 })).rejects.toThrow(/belongs to node 1/);
  });

  test.each(["a", "b"])("mends copy %s of its catalog from the other", async (copy) => {
    const dataDir = await stoppedNode();
    const harms = [
      () => rmSync(join(dataDir, "catalog", copy), { recursive: true }),
      () => {
        const { path, position } = locate(dataDir, "kv-topic", new RegExp(`^catalog/${copy}`));
        flipByte(path, position);
      },
    ];
    for (const harm of harms) {
      harm();
      expect((await verify(dataDir)).problems).toMatchObject([
        { file: expect.stringContaining(`catalog/${copy}`) },
      ]);
      const broker = await openTestBroker({ dataDir });
      expect(await valuesOf(partitionOf(broker, "kv-topic"))).toEqual(["kv-value"]);
      await broker.runUpkeep();
      await broker.close();
      expect((await verify(dataDir)).problems).toEqual([]);
    }
  });

  test("is refused, with its messages untouched, when both copies of the catalog are lost", async () => {
    const dataDir = await stoppedNode();
    for (const name of filesIn(dataDir, /^catalog/)) flipByte(join(dataDir, name), 200);
    await expect(openTestBroker({ dataDir })).rejects.toThrow(
      /Neither copy of the catalog is whole: catalog\/a/,
    );
    rmSync(join(dataDir, "catalog"), { recursive: true });
    await expect(openTestBroker({ dataDir })).rejects.toThrow(/holds messages and no catalog/);
    expect(["kv-value", "segment-value"].map((value) => locate(dataDir, value).file)).toHaveLength(2);
  });
});

describe("verify", () => {
  test("passes a whole folder, with progress, and refuses any other folder", async () => {
    const onProgress = vi.fn();
    const report = await verifyDataDir({ dataDir: await stoppedNode(), rebuildIndexes: false, onProgress });
    expect(report).toMatchObject({ files: 4, problems: [] });
    expect(onProgress).toHaveBeenLastCalledWith(report.bytes, report.bytes);
    await expect(verify(temporaryFolder())).rejects.toThrow(/not a BraidMQ data folder/);
  });

  test.each(["kv", "segment"])(
    "names the file and position of damage in a %s log, and a rebuild does not hide it",
    async (engine) => {
      const dataDir = await stoppedNode();
      const { file, path, position } = locate(dataDir, `${engine}-value`);
      flipByte(path, position);
      for (const rebuild of [false, true])
        expect((await verify(dataDir, rebuild)).problems).toMatchObject([{ file, position: 40 }]);
    },
  );

  test("names a segment file that was emptied, and leaves it there", async () => {
    const dataDir = await stoppedNode();
    const { file, path } = locate(dataDir, "segment-value");
    truncateSync(path, 0);
    for (const rebuild of [false, false, true])
      expect((await verify(dataDir, rebuild)).problems[0]).toMatchObject({ file });
  });

  test.each([/\.index$/, /^kv-index\/CURRENT/])("reports damage to %s, and rebuilds it", async (pattern) => {
    const dataDir = await stoppedNode();
    flipByte(join(dataDir, filesIn(dataDir, pattern)[0]), 5);
    expect((await verify(dataDir)).problems).toMatchObject([
      { message: expect.stringContaining("--rebuild-indexes") },
    ]);
    expect((await verify(dataDir, true)).problems).toEqual([]);
  });
});

describe.each(["kv", "segment"])("a %s topic on a failing disk", (storage) => {
  test("is refused writes while the disk is nearly full, is read and deleted meanwhile, and resumes", async () => {
    let freeBytes = 2 ** 30;
    const disk = { ...realDisk, space: async () => ({ freeBytes, totalBytes: 2 ** 31 }) };
    const broker = await openTestBroker({ disk, minFreeDiskBytes: 2 ** 20 });
    const [kept, doomed, volatile] = await Promise.all(
      [
        ["kept", storage],
        ["doomed", storage],
        ["volatile", "memory"],
      ].map(([name, engine]) => createPartition(broker, { name, storage: engine })),
    );
    await Promise.all([send(kept, "before"), send(doomed, "before")]);

    freeBytes = 1_000;
    await expect.poll(() => broker.storageStatus().diskFull).toBe(true);
    await expect(send(kept, "refused")).rejects.toMatchObject({ code: "DISK_FULL" });
    await expect(broker.topics.create({ name: "new" })).rejects.toMatchObject({ code: "DISK_FULL" });
    expect(await send(volatile, "in memory")).toBe(0);
    expect(await valuesOf(kept)).toEqual(["before"]);
    await broker.topics.delete(doomed.topic);

    freeBytes = 2 ** 30;
    await expect.poll(() => broker.storageStatus().diskFull).toBe(false);
    await send(kept, "after");
    expect(await valuesOf(kept)).toEqual(["before", "after"]);
  });

  test("holds back the acknowledgement of a write that finds no space, and completes it later", async () => {
    let isFull = false;
    const writeNow = (fd, parts, position) => {
      if (!isFull) return realDisk.writeNow(fd, parts, position);
      throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
    };
    const broker = await openTestBroker({ disk: { ...realDisk, writeNow } });
    const partition = await createPartition(broker, { name: "t", storage });
    await send(partition, "before");
    isFull = true;
    const stalled = send(partition, "stalled");
    await expect.poll(() => broker.storageStatus().diskFull).toBe(true);
    await expect(send(partition, "refused")).rejects.toMatchObject({ code: "DISK_FULL" });
    await new Promise((resolve) => setTimeout(resolve, 300));
    expect(await valuesOf(partition)).toEqual(["before"]);
    isFull = false;
    expect(await stalled).toBe(1);
    expect(await valuesOf(partitionOf(await restart(broker), "t"))).toEqual(["before", "stalled"]);
  });

  test("never acknowledges a failed sync, while a topic on the other engine goes on", async () => {
    const disk = { ...realDisk, sync: vi.fn(realDisk.sync) };
    const broker = await openTestBroker({ disk });
    const partition = await createPartition(broker, { name: "t", storage });
    const other = await createPartition(broker, {
      name: "other",
      storage: storage === "kv" ? "segment" : "kv",
    });
    await send(partition, "before");
    disk.sync.mockRejectedValueOnce(new Error("EIO: i/o error"));
    for (const value of ["failed", "later"])
      await expect(send(partition, value)).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    expect(broker.storageStatus().failures).toEqual([expect.stringContaining("EIO")]);
    expect(await valuesOf(partition)).toEqual(["before"]);
    expect(await send(other, "fine")).toBe(0);
    await send(partitionOf(await restart(broker), "t"), "after the restart");
  });
});

test.each(["retention", "deletion", "a stop"])(
  "%s does not wait for a write that finds no space",
  async (action) => {
    let [isFull, time] = [false, 1_000_000];
    const writeNow = (fd, parts, position) => {
      if (isFull && Buffer.concat(parts).includes("stalled"))
        throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
      return realDisk.writeNow(fd, parts, position);
    };
    const broker = await openTestBroker({ disk: { ...realDisk, writeNow }, now: () => time });
    const partition = await createPartition(broker, {
      name: "t",
      settings: { segmentBytes: 2_000, retentionMs: 1_000 },
    });
    for (let round = 0; round < 3; round++) await send(partition, "x".repeat(1_500));
    isFull = true;
    const stalled = send(partition, "stalled").catch(({ code }) => code);
    await expect.poll(() => broker.storageStatus().diskFull).toBe(true);

    if (action === "retention") {
      time += 5_000;
      await broker.runUpkeep();
      await expect.poll(() => filesIn(broker.dataDir, /^segments.*log$/)).toHaveLength(1);
      isFull = false;
    }
    if (action === "deletion") await broker.topics.delete(partition.topic);
    if (action === "a stop") await broker.close();
    expect(await stalled).toBe(
      { retention: 3, deletion: "TOPIC_NOT_FOUND", "a stop": "STORAGE_FAILED" }[action],
    );
  },
);

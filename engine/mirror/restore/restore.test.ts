import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../testing/broker";
import { consume, createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { verifyDataDir } from "../../verify";
import { dataKey } from "../format/extents";
import { Faults } from "../testing/faults";
import { Site } from "../testing/site";

const ENGINES = ["kv", "segment"];
const VALUES = Array.from({ length: 300 }, (_, at) => `${at}`.padEnd(2_000, "."));
const kv = { fileBytes: 64 * 1024 };

/** Several files on each engine, with indexes that are up to date. */
async function filled() {
  const site = new Site();
  const first = await site.serve({ kv });
  for (const storage of ENGINES) {
    const partition = await createPartition(first, {
      name: storage,
      storage,
      settings: { segmentBytes: 250_000 },
    });
    await Promise.all(VALUES.map((value, at) => send(partition, { key: `${at}`, value })));
  }
  await first.close();
  await (await site.serve({ kv, dataDir: first.dataDir })).close();
  const { files } = await site.newestCut();
  const damage = (pattern: RegExp) => {
    const { object, at } = [...files].find(([name]) => pattern.test(name))[1].extents[0];
    site.flipBit(dataKey(object), at + 5);
    return dataKey(object);
  };
  return { site, damage };
}

async function expectWhole(broker) {
  for (const name of ENGINES) expect(await valuesOf(partitionOf(broker, name))).toEqual(VALUES);
}

test("a node serves before its old files have arrived, and then fetches them", async () => {
  const { site } = await filled();
  const { dataDir, missingBytes } = await site.restore();
  expect(missingBytes).toBeGreaterThan(1_100_000);
  const early = await site.serve({ dataDir, kv, mirror: { roundMs: 60_000 } });
  expect(
    early.faults.calls.filter(({ kind, key }) => kind === "get" && key.includes("data/")).length,
  ).toBeLessThan(4);
  await expectWhole(early);
  expect(early.mirror.status().arrivingBytes).toBe(missingBytes);
  await early.close();

  const broker = await site.serve({ dataDir, kv });
  await expect.poll(() => broker.mirror.status().arrivingBytes).toBe(0);
  await site.lose(broker);
  rmSync(site.folder, { recursive: true });
  await expectWhole(await site.serve({ dataDir, kv, mirror: false }));
});

test("with no --mirror, the restored node fetches its files all the same, and verify reads them", async () => {
  const { site } = await filled();
  const { dataDir } = await site.restore();
  expect((await verifyDataDir({ dataDir, rebuildIndexes: false, onProgress() {} })).problems).toEqual([]);
  const broker = await site.serve({ dataDir, kv, mirror: false });
  expect(broker.mirror.status().mode).toBe("read-only");
  await expectWhole(broker);
  await expect.poll(() => broker.mirror.status().mode).toBe("off");
});

test("a folder whose files lie in one mirror does not start with another", async () => {
  const { site } = await filled();
  await expect(new Site().serve({ dataDir: (await site.restore()).dataDir })).rejects.toThrow(
    /does not hold them/,
  );
});

test("it refuses a folder that holds data, and a prefix that holds no mirror", async () => {
  const { site } = await filled();
  const dataDir = temporaryFolder();
  mkdirSync(join(dataDir, "lost+found"));
  await site.restore({ dataDir });
  await expect(site.restore({ dataDir })).rejects.toThrow(/holds data.*Name an empty folder/);
  const other = temporaryFolder();
  writeFileSync(join(other, "notes.txt"), "mine");
  await expect(site.restore({ dataDir: other })).rejects.toThrow(/holds data \("notes.txt"\)/);
  await expect(site.restore({ nodeId: 2 })).rejects.toThrow(/node-2 holds no mirror/);
});

test("a restore that was cut short cannot be served, and can be run again", async () => {
  const { site } = await filled();
  const dataDir = temporaryFolder();
  const faults = Object.assign(new Faults(), {
    fault: ({ key }) => (key.includes("data/") ? "down" : undefined),
  });
  await expect(site.restore({ dataDir }, faults)).rejects.toThrow(/restore from .* failed: .*ECONNREFUSED/);
  await expect(site.serve({ dataDir })).rejects.toThrow(/unfinished restore/);
  const progress = [];
  await site.restore({ dataDir, all: true, onProgress: (done, total) => progress.push(done / total) });
  expect(progress.at(-1)).toBe(1);
  await expectWhole(await site.serve({ dataDir, kv }));
});

test("damaged indexes are built again", async () => {
  const { site, damage } = await filled();
  damage(/\.index$/);
  damage(/^kv-index\/MANIFEST/);
  const { dataDir } = await site.restore();
  expect(existsSync(join(dataDir, "kv-index"))).toBe(false);
  await expectWhole(await site.serve({ dataDir, kv }));
});

test("a damaged object is named and never served", async () => {
  const { site, damage } = await filled();
  const key = damage(/^segments.*\.log$/);
  await expect(site.restore({ all: true })).rejects.toThrow(
    `${key} fails its checksum, and held a part of segments/`,
  );

  const skipped = await site.restore({ all: true, skipDamaged: true });
  expect(skipped.damage).toEqual([expect.stringContaining(key)]);
  const holed = await site.serve({ dataDir: skipped.dataDir, kv, mirror: false });
  await expect(consume(partitionOf(holed, "segment"))).rejects.toMatchObject({ code: "DATA_DAMAGED" });

  const lazy = await site.serveRestored({ kv });
  await expect(consume(partitionOf(lazy, "segment"))).rejects.toThrow(`${key} fails its checksum`);
  expect(lazy.mirror.status().damagedObjects).toEqual([key]);
  for (const broker of [holed, lazy]) {
    expect(await valuesOf(partitionOf(broker, "segment"), 200)).toEqual(VALUES.slice(200));
    expect(await valuesOf(partitionOf(broker, "kv"))).toEqual(VALUES);
  }
});

test("with a damaged manifest it names the newest whole cut, and takes that only when told to", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { sync: true, roundMs: 60_000 } });
  const partition = await createPartition(broker, { name: "orders", storage: "segment" });
  await send(partition, "a");
  const { number } = broker.mirror.status().manifest;
  await send(partition, "b");
  await site.lose(broker);
  site.flipBit(site.keys("manifests").at(-1), 30);
  await expect(site.restore()).rejects.toThrow(`add --manifest ${number}`);

  const restored = await site.serve({ dataDir: (await site.restore({ manifest: number })).dataDir });
  expect(await send(partitionOf(restored, "orders"), "c")).toBeGreaterThan(1);
  await restored.close();
  expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(["a", "c"]);
});

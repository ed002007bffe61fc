import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { consume, createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { truncate } from "../../topics/spans";
import { dataKey } from "../format/extents";
import { Faults } from "../testing/faults";
import { logBytesIn, Site } from "../testing/site";

const VALUES = Array.from({ length: 200 }, (_, at) => `${at}`.padEnd(5_000, "."));
const localBytes = ({ dataDir }) => logBytesIn(join(dataDir, "segments"));

async function filled(settings, options = {}) {
  const site = new Site();
  const broker = await site.serve(options);
  const request = { name: "orders", storage: "segment", settings: { segmentBytes: 100_000, ...settings } };
  const partition = await createPartition(broker, request);
  await Promise.all(VALUES.map((value, at) => send(partition, { key: `${at}`, value, timestamp: at })));
  return { site, broker, partition };
}

async function cold(options = {}) {
  const made = await filled({ localRetentionMs: 0 }, options);
  await expect.poll(() => localBytes(made.broker)).toBeLessThan(100_000);
  return made;
}

test("old segments leave the disk, and reads and lookups do not notice", async () => {
  const { site, broker, partition } = await cold();
  expect(await valuesOf(partition)).toEqual(VALUES);
  expect(await partition.findByTime(42)).toEqual({ offset: 42, timestamp: 42 });
  const { log } = partition.spans[0];
  const term = { field: "key", bytes: Buffer.from("42") };
  expect(await broker.keyIndex.find("segment", log, term, { start: 0, end: 100 })).toEqual([
    { start: 42, end: 43 },
  ]);
  await broker.mirror.catchUp();
  const places = (await log.segments(0, 100)).map(({ file }) => broker.mirror.placeOf(file));
  expect(places).toEqual([...Array(10).fill("bucket"), "both"]);
  expect(broker.mirror.status().coldBytes).toBeGreaterThan(900_000);
  expect(broker.storageStatus().usedBytes.segment).toBeLessThan(100_000);

  await site.lose(broker);
  const restored = await site.serveRestored();
  expect(await valuesOf(partitionOf(restored, "orders"))).toEqual(VALUES);
  await expect.poll(() => restored.mirror.status().arrivingBytes).toBe(0);
  expect(localBytes(restored)).toBeLessThan(100_000);
});

test("a size keeps the newest on the disk, and without the setting all come back", async () => {
  const { broker, partition } = await filled({ localRetentionBytes: 300_000 });
  await expect.poll(() => localBytes(broker)).toBeLessThan(410_000);
  expect(localBytes(broker)).toBeGreaterThan(300_000);
  await broker.topics.change(partition.topic, { settings: { localRetentionBytes: -1 } });
  await expect.poll(() => localBytes(broker)).toBeGreaterThan(1_000_000);
  await expect.poll(() => broker.mirror.status()).toMatchObject({ coldBytes: 0, arrivingBytes: 0 });
  broker.faults.fault = "down";
  expect(await valuesOf(partition)).toEqual(VALUES);
});

test("nothing leaves the disk that the bucket does not hold", async () => {
  const faults = new Faults();
  const { site, broker, partition } = await filled({}, { faults });
  await broker.mirror.catchUp();
  faults.fault = ({ kind }) => (kind === "put" ? "down" : undefined);
  await Promise.all(VALUES.map((value) => send(partition, value)));
  const [, first] = [...(await site.newestCut()).files].find(([name]) => /^segments.*\.log$/.test(name));
  rmSync(site.pathOf(dataKey(first.extents[0].object)));
  await broker.topics.change(partition.topic, { settings: { localRetentionMs: 0 } });
  await expect.poll(() => faults.calls.filter(({ kind }) => kind === "get").length).toBeGreaterThan(12);
  expect(localBytes(broker)).toBeGreaterThan(1_090_000);
  faults.fault = undefined;
  await expect.poll(() => localBytes(broker)).toBeLessThan(100_000);
  expect(await valuesOf(partition)).toEqual([...VALUES, ...VALUES]);
});

test("with the bucket down, a node starts and cold reads fail for now, not as damage", async () => {
  const { site, broker } = await cold();
  await broker.close();
  const faults = Object.assign(new Faults(), { fault: "down" });
  const again = await site.serve({ dataDir: broker.dataDir, faults });
  const partition = partitionOf(again, "orders");
  await expect(consume(partition)).rejects.toMatchObject({ code: "MIRROR_UNAVAILABLE" });
  expect(await valuesOf(partition, 199)).toEqual(VALUES.slice(199));
  faults.fault = undefined;
  expect(await valuesOf(partition)).toEqual(VALUES);
  expect(again.storageStatus().damage).toEqual([]);
});

test("retention deletes cold segments from the bucket", async () => {
  const { site, broker, partition } = await cold({ mirror: { keepMs: 40 } });
  await partition.deleteBefore(190);
  await expect.poll(() => broker.mirror.status().storedBytes).toBeLessThan(200_000);
  await site.lose(broker);
  expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(VALUES.slice(190));
});

test("a replica can be cut back into a cold segment, and the mirror follows", async () => {
  const { site, broker, partition } = await cold();
  await truncate(partition, 25);
  await broker.close();
  const again = await site.serve({ dataDir: broker.dataDir });
  await send(partitionOf(again, "orders"), "new");
  await again.close();
  expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual([
    ...VALUES.slice(0, 25),
    "new",
  ]);
});

test("a start finishes an eviction that a crash cut short", async () => {
  const { site, broker, partition } = await cold();
  await broker.close();
  appendFileSync(
    join(broker.dataDir, `segments/${partition.id}/${"0".repeat(20)}.log`),
    Buffer.alloc(90_000),
  );
  const again = await site.serve({ dataDir: broker.dataDir });
  await expect.poll(() => localBytes(again)).toBeLessThan(100_000);
  expect(await valuesOf(partitionOf(again, "orders"))).toEqual(VALUES);
});

test("a closed span goes to the bucket whole", async () => {
  const { broker, partition } = await cold();
  await broker.topics.change(partition.topic, { storage: "kv" });
  await expect.poll(() => localBytes(broker)).toBeLessThan(1_000);
  expect(await valuesOf(partition)).toEqual(VALUES);
});

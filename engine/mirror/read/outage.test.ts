/** With files in the cold tier and the bucket out of reach, all that needs no cold message goes on. */
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ERROR } from "../../protocols/kafka/errors";
import { valuesIn } from "../../protocols/kafka/testing/kafka-fixture";
import { connectRawClient } from "../../protocols/kafka/testing/raw-client";
import { PowerCutDisk } from "../../storage/testing/power-cut-disk";
import { temporaryFolder } from "../../testing/broker";
import { filesIn } from "../../testing/folders";
import { appendBatch, batchOf, createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { seeded } from "../../testing/random";
import { manifestKey } from "../format/manifest";
import { Faults } from "../testing/faults";
import { listenForKafka } from "../testing/kafka";
import { logBytesIn, Site } from "../testing/site";

const VALUES = Array.from({ length: 40 }, (_, at) => `${at}`.padEnd(1_000, "."));
const down = () => Object.assign(new Faults(), { fault: "down" });
const numbered = (baseSequence) =>
  batchOf([VALUES[baseSequence] ?? "new"], { producerId: 7, producerEpoch: 0, baseSequence });

async function cold(options = {}, more = {}) {
  const site = new Site();
  const broker = await site.serve(options);
  const settings = { segmentBytes: 10_000, localRetentionMs: 0, ...more };
  const partition = await createPartition(broker, { name: "orders", storage: "segment", settings });
  for (const at of VALUES.keys()) await appendBatch(partition, numbered(at));
  await expect
    .poll(
      () => logBytesIn(join(broker.dataDir, "segments")) - partition.spans[0].log.list.active.file.allocated,
    )
    .toBeLessThan(1_000);
  return { site, broker, partition };
}

test("an idempotent producer goes on, and a consumer can check its position", async () => {
  const { site, broker, partition: before } = await cold();
  const epoch = before.replicaState.leaderEpoch;
  await broker.close();
  const partition = partitionOf(await site.serve({ dataDir: broker.dataDir, faults: down() }), "orders");
  expect(await appendBatch(partition, numbered(39))).toBe(39);
  expect(await appendBatch(partition, numbered(40))).toBe(40);
  expect(await partition.findEpochEnd(epoch)).toEqual({ epoch, endOffset: 40 });
});

test("a Fetch answers for its other partitions while a cold read hangs", async () => {
  const { broker } = await cold();
  await send(await createPartition(broker, { name: "hot" }), "a");
  const client = connectRawClient(await listenForKafka(broker));
  broker.faults.fault = "hanging";
  const { topics } = await client.call("Fetch", {
    maxBytes: 2 ** 20,
    topics: ["orders", "hot"].map((name) => ({ name, partitions: [{ index: 0, maxBytes: 10_000 }] })),
  });
  broker.faults.fault = undefined;
  expect(topics[0].partitions[0].errorCode).toBe(ERROR.KAFKA_STORAGE_ERROR);
  expect(await valuesIn(topics[1].partitions[0])).toEqual(["a"]);
});

test("a node starts after a power cut at any step of an eviction", async () => {
  const dataDir = temporaryFolder();
  const random = seeded(1);
  const disk = new PowerCutDisk(dataDir, random);
  const site = new Site();
  const broker = await site.serve({ dataDir, disk });
  const settings = { segmentBytes: 15_000 };
  const partition = await createPartition(broker, { name: "orders", storage: "segment", settings });
  await send(partition, VALUES[0]);
  await Promise.all(VALUES.slice(1, 20).map((value) => send(partition, value)));
  await broker.mirror.catchUp();
  const images = [];
  disk.onStep = () => {
    images.push(temporaryFolder());
    disk.writeCrashImage(images.at(-1), random);
  };
  await broker.topics.change(partition.topic, { settings: { localRetentionMs: 0 } });
  await expect.poll(() => broker.mirror.status().coldBytes).toBeGreaterThan(0);
  await broker.close();

  const marked = images.filter((image) => filesIn(image, /\.remote$/).length > 0).slice(0, 8);
  expect(marked.length).toBeGreaterThan(4);
  for (const image of marked) {
    const faults = down();
    const again = await site.serve({ dataDir: image, faults, mirror: false });
    faults.fault = undefined;
    expect(await valuesOf(partitionOf(again, "orders"))).toEqual(VALUES.slice(0, 20));
    expect(again.storageStatus().damage).toEqual([]);
    await again.close();
  }
});

test("a start fetches no cold file", async () => {
  const { site, broker } = await cold({}, { retentionBytes: 2 ** 30 });
  await broker.close();
  const again = await site.serve({ dataDir: broker.dataDir, mirror: { roundMs: 1 } });
  await expect.poll(() => again.mirror.status().coldBytes).toBeGreaterThan(30_000);
  expect(again.faults.calls.filter(({ kind, key }) => kind === "get" && key.includes("data/"))).toEqual([]);
});

test("a mirror that lacks the cold files is refused, and so is a folder that would drop them", async () => {
  const site = new Site();
  const first = await site.serve();
  const settings = { segmentBytes: 10_000 };
  await createPartition(first, { name: "orders", storage: "segment", settings });
  await first.close();
  const early = new Site();
  cpSync(site.folder, early.folder, { recursive: true });
  const broker = await site.serve({ dataDir: first.dataDir });
  const partition = partitionOf(broker, "orders");
  await broker.topics.change(partition.topic, { settings: { localRetentionMs: 0 } });
  await Promise.all(VALUES.map((value) => send(partition, value)));
  await expect.poll(() => broker.mirror.status().coldBytes).toBeGreaterThan(0);
  await broker.close();
  const { dataDir } = broker;
  await expect(early.serve({ dataDir })).rejects.toThrow(/does not hold them/);

  // The count of cuts is the one field of a header that its checksum leaves out.
  const path = join(dataDir, filesIn(dataDir, /\.remote$/)[0].replace(".remote", ".log"));
  writeFileSync(path, readFileSync(path).fill(1, 36, 37));
  await expect(site.serve({ dataDir })).rejects.toThrow(/Only the mirror .* has segments/);
});

test("a damaged manifest does not make a start delete the cold files that it named", async () => {
  const site = new Site();
  const broker = await site.serve();
  await broker.mirror.catchUp();
  const { number } = broker.mirror.status().manifest;
  const settings = { segmentBytes: 10_000, localRetentionMs: 0 };
  const partition = await createPartition(broker, { name: "orders", storage: "segment", settings });
  await Promise.all(VALUES.map((value) => send(partition, value)));
  await expect.poll(() => broker.mirror.status().coldBytes).toBeGreaterThan(0);
  await broker.close();
  for (const key of site.keys("manifests").slice(number)) site.flipBit(key, 30);
  await expect(site.serve({ dataDir: broker.dataDir })).rejects.toThrow(/Only the mirror .* has segments/);
});

test("cold files outlive damage to any one manifest", async () => {
  const { site, broker: first } = await cold();
  await first.close();
  // A start soon writes a whole manifest, and deletes those before it.
  const broker = await site.serve({ dataDir: first.dataDir, mirror: { keepMs: 40 } });
  const claim = broker.mirror.status().manifest.number;
  await expect.poll(() => site.keys("manifests")).not.toContain(manifestKey(claim - 1));
  await broker.close();
  const { base, number } = (await site.newestCut()).head;
  for (let damaged = base; damaged <= number; damaged++) {
    const copy = new Site();
    cpSync(site.folder, copy.folder, { recursive: true });
    copy.flipBit(manifestKey(damaged), 30);
    const { dataDir } = await copy.restore(damaged === number ? { manifest: number - 1 } : {});
    expect(await valuesOf(partitionOf(await copy.serve({ dataDir }), "orders"))).toEqual(VALUES);
  }
  site.flipBit(manifestKey(base), 30);
  expect(await valuesOf(partitionOf(await site.serve({ dataDir: broker.dataDir }), "orders"))).toEqual(
    VALUES,
  );
});

test("on a restored node, kv collection frees the disk past a file that has not arrived", async () => {
  const kv = { fileBytes: 20_000 };
  const site = new Site();
  const first = await site.serve({ kv });
  const [kept, old] = [
    await createPartition(first, { name: "kept", storage: "kv" }),
    await createPartition(first, { name: "old", storage: "kv" }),
  ];
  await send(kept, "a");
  await Promise.all(VALUES.map((value) => send(old, value)));
  await first.close();
  await (await site.serve({ kv, dataDir: first.dataDir })).close();
  const broker = await site.serveRestored({ kv, mirror: { roundMs: 60_000 } });
  broker.faults.fault = "down";
  const fresh = await createPartition(broker, { name: "fresh", storage: "kv" });
  await Promise.all([...VALUES, ...VALUES, ...VALUES].map((value) => send(fresh, value)));
  for (const name of ["old", "fresh"]) await broker.topics.delete(broker.topics.find(name));
  await broker.storage.engines.kv.shared.indexer.catchUp();
  await expect(broker.storage.engines.kv.collect()).rejects.toMatchObject({ code: "MIRROR_UNAVAILABLE" });
  expect(broker.storageStatus().usedBytes.kv).toBeLessThan(40_000);
});

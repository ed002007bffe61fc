import { cpSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { within } from "../common/patience";
import { temporaryFolder } from "../testing/broker";
import { consume, createPartition, partitionOf, send, valuesOf } from "../testing/messages";
import { dataKey } from "./format/extents";
import { SKIPPED_OFFSETS } from "./restore/lost-tail";
import { Faults } from "./testing/faults";
import { Site } from "./testing/site";

const ENGINES = ["kv", "segment"];
const numbers = (count, from = 0) => Array.from({ length: count }, (_, at) => `${from + at}`);

describe.each(ENGINES)("on %s", (storage) => {
  test("the growing tail reaches the mirror unasked, and a lost one's offsets are not used again", async () => {
    const site = new Site();
    const broker = await site.serve();
    const partition = await createPartition(broker, { name: "orders", storage });
    await send(partition, "a", "b");
    await expect.poll(() => broker.mirror.status().lagBytes).toBe(0);
    broker.faults.fault = "down";
    await send(partition, "lost");
    await site.lose(broker);

    const restored = await site.serveRestored();
    const again = partitionOf(restored, "orders");
    expect(await send(again, "c")).toBe(2 + SKIPPED_OFFSETS);
    expect(await valuesOf(again)).toEqual(["a", "b", "c"]);
    expect(await valuesOf(again, 3)).toEqual(["c"]);
    expect(await restored.allocateProducerId()).toBeGreaterThan(2 ** 32 * 50);

    restored.faults.fault = "down";
    const lostAgain = await send(again, "lost too");
    await site.lose(restored);
    expect(await send(partitionOf(await site.serveRestored(), "orders"), "d")).toBeGreaterThan(lostAgain);
  });

  test.each(["always", "interval"])("with sync and flush %s, an ack waits for the bucket", async (flush) => {
    const site = new Site();
    const broker = await site.serve({ mirror: { sync: true, roundMs: 60_000 } });
    const partition = await createPartition(broker, { name: "orders", storage, settings: { flush } });
    await send(partition, "a");
    broker.faults.fault = "hanging";
    const waiting = send(partition, "b");
    await expect.poll(() => partition.progress.synced).toBe(partition.progress.appended);
    expect(await within(50, waiting)).toBe(false);
    expect(partition.highWatermark).toBe(1);
    broker.faults.fault = undefined;
    await waiting;
    await site.lose(broker);

    const again = partitionOf(await site.serveRestored(), "orders");
    expect(await valuesOf(again)).toEqual(["a", "b"]);
    expect(await send(again, "c")).toBe(2);
  });
});

test("with sync, a topic's creation and deletion wait too, and a memory topic does not", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { sync: true } });
  const volatile = await createPartition(broker, { name: "volatile", storage: "memory" });
  const doomed = await createPartition(broker, { name: "doomed", storage: "segment" });
  await send(volatile, "reserves offsets");
  broker.faults.fault = "hanging";
  const unacknowledged = send(doomed, "x").catch((error) => error.code);
  const changes = [broker.topics.create({ name: "new" }), broker.topics.delete(doomed.topic)];
  await send(volatile, "b");
  expect(await within(100, Promise.race(changes))).toBe(false);
  broker.faults.fault = undefined;
  await Promise.all(changes);
  expect(await unacknowledged).toBe("TOPIC_NOT_FOUND");
});

test("a node that leaves sync mode does not serve before the mirror says so", async () => {
  const site = new Site();
  const first = await site.serve({ mirror: { sync: true } });
  await first.close();
  const faults = Object.assign(new Faults(), { fault: "down" });
  const starting = site.serve({ dataDir: first.dataDir, faults });
  await expect.poll(() => faults.calls.length).toBeGreaterThan(5);
  expect(await within(1, starting)).toBe(false);
  faults.fault = undefined;
  await starting;
  expect((await site.newestCut()).head.sync).toBe(false);
});

test.each(["down", "failing", "answer-lost"])(
  "a bucket that is %s stops nothing, even a start",
  async (fault) => {
    const site = new Site();
    const first = await site.serve();
    await createPartition(first, { name: "orders", storage: "segment" });
    await first.close();
    const faults = Object.assign(new Faults(), { fault });
    const broker = await site.serve({ dataDir: first.dataDir, faults });
    for (const value of numbers(20)) await send(partitionOf(broker, "orders"), value);
    expect(broker.mirror.status()).toMatchObject({ failure: { message: expect.stringContaining(site.url) } });
    expect(broker.mirror.status().lagBytes).toBeGreaterThan(0);

    faults.fault = undefined;
    await expect
      .poll(() => broker.mirror.status())
      .toMatchObject({ lagBytes: 0, lagMs: 0, failure: undefined });
    await site.lose(broker);
    expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(numbers(20));
  },
);

test("a manifest whose answer was lost is not taken for another broker's", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { sync: true } });
  const partition = await createPartition(broker, { name: "orders" });
  const seen = new Set();
  broker.faults.fault = ({ kind, key }) =>
    kind === "put" && key.includes("manifests") && !seen.has(key) && seen.add(key)
      ? "answer-lost"
      : undefined;
  for (const value of numbers(3)) await send(partition, value);
  expect(broker.fenced).toEqual([]);
});

test("uploads keep to one buffer through idle rounds and an outage, and no try shares its key", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { roundMs: 60_000 } });
  const partition = await createPartition(broker, { name: "orders" });
  const put = vi.spyOn(broker.mirror.bucket, "put");
  for (const fault of [undefined, "down", undefined]) {
    broker.faults.fault = fault;
    await send(partition, "a");
    for (const _ of [1, 2]) await broker.mirror.catchUp().catch(() => {});
  }
  const uploads = put.mock.calls.filter(([key]) => key.includes("data/"));
  expect(new Set(uploads.map(([key]) => key)).size).toBe(uploads.length);
  expect(new Set(uploads.map(([, [part]]) => part.buffer)).size).toBe(1);
});

test("a round survives the deletion of the files that it is uploading", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { roundMs: 60_000 } });
  await broker.mirror.catchUp();
  const partition = await createPartition(broker, { name: "orders", storage: "segment" });
  // More objects than are uploaded at once, so that some are read only after the deletion.
  for (let count = 0; count < 48; count++) await send(partition, "x".repeat(2 ** 20));
  broker.faults.fault = "hanging";
  broker.faults.calls.length = 0;
  const round = broker.mirror.catchUp();
  await expect.poll(() => broker.faults.calls.length).toBeGreaterThan(0);
  await broker.topics.delete(partition.topic);
  broker.faults.fault = ({ key }) => (key.includes("manifests") && manifests++ > 0 ? "down" : undefined);
  let manifests = 0;
  await round;
  await site.lose(broker);
  expect(await consume(partitionOf(await site.serveRestored(), "orders"))).toHaveLength(48);
});

test("objects and requests grow with neither topics nor rounds", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { keepMs: 40, roundMs: 10 } });
  await broker.topics.create({ name: "wide", storage: "segment", partitions: 40 });
  const partitions = numbers(40).map((_, index) => partitionOf(broker, "wide", index));
  broker.faults.calls.length = 0;
  for (const value of numbers(150)) {
    await Promise.all(
      partitions.filter((_, at) => (at + Number(value)) % 4 === 0).map((each) => send(each, value)),
    );
    await broker.mirror.catchUp();
  }
  const puts = broker.faults.calls.filter(({ kind, key }) => kind === "put" && key.includes("data/"));
  expect(puts.length).toBeLessThan(150 * 4);
  await expect.poll(() => site.keys("data").length).toBeLessThan(40);
  await expect.poll(() => site.keys("manifests").length).toBeLessThan(70);
  await expect
    .poll(async () => {
      const named = [...(await site.newestCut()).files.values()].flatMap(({ extents }) => extents);
      return (
        [...new Set(named.map(({ object }) => dataKey(object)))].sort().join() === site.keys("data").join()
      );
    })
    .toBe(true);
  await site.lose(broker);
  expect(await valuesOf(partitionOf(await site.serveRestored(), "wide", 0))).toEqual(
    numbers(150).filter((value) => Number(value) % 4 === 0),
  );
});

test("a deleted topic leaves the bucket, and so does what a crash in mid-upload left", async () => {
  const site = new Site();
  const first = await site.serve();
  const partition = await createPartition(first, { name: "secret", storage: "segment" });
  await send(partition, "x".repeat(100_000));
  await first.mirror.catchUp();
  first.faults.fault = ({ key }) => (key.includes("manifests") ? "down" : undefined);
  await send(partition, "y".repeat(100_000));
  await expect(first.mirror.catchUp()).rejects.toThrow();
  await site.lose(first);

  const broker = await site.serveRestored({ mirror: { keepMs: 40 } });
  expect(await consume(partitionOf(broker, "secret"))).toHaveLength(1);
  await broker.topics.delete(broker.topics.find("secret"));
  await expect.poll(() => broker.mirror.status().storedBytes).toBeLessThan(20_000);
  await expect.poll(() => site.keys("data").length - broker.mirror.status().objectCount).toBe(0);
});

test("what vanishes from the bucket is uploaded again", async () => {
  const site = new Site();
  const first = await site.serve();
  for (const storage of ENGINES) await send(await createPartition(first, { name: storage, storage }), "a");
  await first.close();
  rmSync(site.pathOf("data"), { recursive: true });
  const broker = await site.serve({ dataDir: first.dataDir });
  await expect.poll(() => site.restore({ all: true }).then(() => true, String)).toBe(true);
  await site.lose(broker);
  const restored = await site.serveRestored();
  for (const name of ENGINES) expect(await valuesOf(partitionOf(restored, name))).toEqual(["a"]);
});

describe("one writer", () => {
  async function written() {
    const site = new Site();
    const broker = await site.serve({ mirror: { keepMs: 40 } });
    const partition = await createPartition(broker, { name: "orders", storage: "segment" });
    await send(partition, "a");
    await expect.poll(() => broker.mirror.status().lagBytes).toBe(0);
    return { site, broker, partition };
  }

  test("an empty folder cannot replace a mirror", async () => {
    const { site, broker } = await written();
    await broker.close();
    const dataDir = temporaryFolder();
    await expect(site.serve({ dataDir })).rejects.toThrow(/belongs to another data folder.*braidmq restore/);
    await site.restore({ dataDir });
  });

  test("nor when the bucket is down at its start", async () => {
    const { site, broker } = await written();
    await broker.close();
    const faults = Object.assign(new Faults(), { fault: "down" });
    const other = await site.serve({ faults });
    faults.fault = undefined;
    await expect.poll(() => other.fenced).toEqual([expect.stringContaining("another data folder")]);
    expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(["a"]);
  });

  test("an old copy of the folder cannot either", async () => {
    const { site, broker } = await written();
    await broker.close();
    const copy = temporaryFolder();
    cpSync(broker.dataDir, copy, { recursive: true });
    await (await site.serve({ dataDir: broker.dataDir })).close();
    for (const _ of [1, 2])
      await expect(site.serve({ dataDir: copy })).rejects.toThrow(/holds more of catalog/);
  });

  test("nor a folder that has lost a file", async () => {
    const { site, broker, partition } = await written();
    await expect.poll(async () => [...(await site.newestCut()).files.keys()].join()).toContain(".index");
    await broker.close();
    rmSync(join(broker.dataDir, `segments/${partition.id}/${"0".repeat(20)}.log`));
    await expect(site.serve({ dataDir: broker.dataDir })).rejects.toThrow(/holds more of segments/);
  });

  test("a file that the disk cuts short does not spoil the mirror's copy", async () => {
    const { site, broker, partition } = await written();
    await broker.close();
    truncateSync(join(broker.dataDir, `segments/${partition.id}/${"0".repeat(20)}.log`), 50);
    const damaged = await site.serve({ dataDir: broker.dataDir });
    for (const value of numbers(40)) {
      await send(partitionOf(damaged, "orders"), value);
      await damaged.mirror.catchUp();
    }
    await damaged.close();
    expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(["a", ...numbers(40)]);
  });

  test("a restored node fences the old one, however long that was away", async () => {
    const { site, broker, partition } = await written();
    broker.faults.fault = "down";
    const successor = await site.serveRestored({ mirror: { keepMs: 40 } });
    const { number: claim } = (await site.newestCut()).head;
    for (const value of numbers(150)) {
      await send(partitionOf(successor, "orders"), value);
      await successor.mirror.catchUp();
    }
    await expect.poll(() => site.keys("manifests").some((key) => key.endsWith(`0${claim + 1}`))).toBe(false);
    broker.faults.fault = undefined;
    await send(partition, "stale");
    await expect.poll(() => broker.fenced).toEqual([expect.stringContaining("taken over")]);
    await broker.close();
    await expect(site.serve({ dataDir: broker.dataDir })).rejects.toThrow(/another data folder/);
    expect(successor.fenced).toEqual([]);
  });

  test("a folder restored beside a live node cannot set the mirror back, and serves without it", async () => {
    const { site, broker, partition } = await written();
    const { dataDir } = await site.restore();
    await send(partition, "b");
    await broker.mirror.catchUp();
    await expect(site.serve({ dataDir })).rejects.toThrow(/was written after this folder was restored/);
    const drill = await site.serve({ dataDir, mirror: false });
    expect(await valuesOf(partitionOf(drill, "orders"))).toEqual(["a"]);
    expect(drill.faults.calls.filter(({ kind }) => kind === "put" || kind === "delete")).toEqual([]);
    expect(broker.fenced).toEqual([]);
  });
});

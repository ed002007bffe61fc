/** What a restore must never undo: an acknowledgement in sync mode, and the use of an offset or an id in either. */
import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { within } from "../../common/patience";
import { temporaryFolder } from "../../testing/broker";
import { createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { dataKey } from "../format/extents";
import { manifestKey } from "../format/manifest";
import { Faults } from "../testing/faults";
import { Site } from "../testing/site";

const sync = { mirror: { sync: true, roundMs: 60_000 } };
const down = () => Object.assign(new Faults(), { fault: "down" });

/** The node's machine is lost after it has written so many manifests, whether or not it has started by then. */
async function startAndLose(site, dataDir, manifestCount) {
  const keys = new Set();
  let onCutOff = () => {};
  const cutOff = new Promise((resolve) => (onCutOff = resolve));
  const faults = new Faults();
  faults.fault = ({ kind, key }) => {
    if (kind === "put" && key.includes("manifests/")) keys.add(key);
    if (keys.size <= manifestCount) return undefined;
    onCutOff();
    return "hanging";
  };
  const starting = site.serve({ dataDir, faults, ...sync });
  await Promise.race([starting, cutOff]);
  const restored = await site.restore();
  faults.fault = undefined;
  await (await starting).close();
  return restored;
}

test.each([2, 4])("a start that is lost after %i manifests leaves no offset to use again", async (count) => {
  const site = new Site();
  const first = await site.serve();
  const partition = await createPartition(first, { name: "orders" });
  await first.mirror.catchUp();
  first.faults.fault = "down";
  const lost = await send(partition, "lost");
  await site.lose(first);
  const restored = await startAndLose(site, (await site.restore({ all: true })).dataDir, count);
  const next = await site.serve({ dataDir: restored.dataDir, mirror: false });
  expect(partitionOf(next, "orders").endOffset).toBeGreaterThan(lost);
});

test("with sync, a start gives no producer id that a restore would give again", async () => {
  const site = new Site();
  const first = await site.serve(sync);
  await first.close();
  const second = await site.serve({ ...sync, dataDir: first.dataDir });
  second.faults.fault = "down";
  const producerId = await second.allocateProducerId();
  const { dataDir } = await site.restore();
  second.faults.fault = undefined;
  expect(await (await site.serve({ dataDir, mirror: false })).allocateProducerId()).toBeGreaterThan(
    producerId,
  );
});

test.each(["kv", "segment"])("with sync, deleting records on %s waits for the bucket", async (storage) => {
  const site = new Site();
  const broker = await site.serve(sync);
  const partition = await createPartition(broker, { name: "orders", storage });
  for (const value of ["secret", "kept"]) await send(partition, value);
  broker.faults.fault = "hanging";
  const deleting = partition.deleteBefore(1);
  expect(await within(100, deleting)).toBe(false);
  broker.faults.fault = undefined;
  await deleting;
  await site.lose(broker);
  expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(["kept"]);
});

test("a claim that lands after its number was used and deleted starts no second writer", async () => {
  const site = new Site();
  const live = await site.serve(sync);
  const partition = await createPartition(live, { name: "orders", storage: "segment" });
  await live.mirror.catchUp();
  const late = await site.restore();
  const faults = Object.assign(new Faults(), {
    fault: ({ key, kind }) => (kind === "put" && key.includes("manifests/") ? "hanging" : undefined),
  });
  const starting = site.serve({ dataDir: late.dataDir, faults, mirror: { sync: true } }).catch(String);
  await expect
    .poll(() => faults.calls.some(({ kind, key }) => kind === "put" && key.includes("manifests/")))
    .toBe(true);
  for (let count = 0; count < 8; count++) await send(partition, "a");
  for (let count = 1; count < 8; count++) rmSync(site.pathOf(manifestKey(late.manifest + count)));
  faults.fault = undefined;
  expect(await starting).toMatch(/taken over/);
});

test("an old copy that served while the bucket was down never passes for the folder", async () => {
  const site = new Site();
  const first = await site.serve();
  await createPartition(first, { name: "orders", storage: "segment" });
  await send(partitionOf(first, "orders"), "a");
  await first.close();
  const dataDir = temporaryFolder();
  cpSync(first.dataDir, dataDir, { recursive: true });
  const second = await site.serve({ dataDir: first.dataDir });
  await send(partitionOf(second, "orders"), "b");
  await second.close();

  for (const options of [{ faults: down() }, { mirror: false }]) {
    const stale = await site.serve({ dataDir, ...options });
    await send(partitionOf(stale, "orders"), "stale");
    await stale.close();
    await expect(site.serve({ dataDir })).rejects.toThrow(/an old copy/);
  }
  expect(await valuesOf(partitionOf(await site.serveRestored(), "orders"))).toEqual(["a", "b"]);
});

test("an earlier cut whose objects are gone is refused, before it can replace the newest", async () => {
  const site = new Site();
  const broker = await site.serve({ mirror: { keepMs: 40 } });
  const settings = { segmentBytes: 2 ** 22 };
  const partition = await createPartition(broker, { name: "orders", storage: "segment", settings });
  for (const value of ["x".repeat(3 * 2 ** 20), "y".repeat(3 * 2 ** 20)]) await send(partition, value);
  await broker.mirror.catchUp();
  const { head, files } = await site.newestCut();
  await send(partition, "later");
  await broker.mirror.catchUp();
  await site.lose(broker);
  const large = [...files.values()].flatMap(({ extents }) => extents).find(({ length }) => length > 2 ** 21);
  rmSync(site.pathOf(dataKey(large.object)));
  await expect(site.restore({ manifest: head.number })).rejects.toThrow(/is missing.*--skip-damaged/);
});

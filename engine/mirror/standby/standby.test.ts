import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { within as inTime } from "../../common/patience";
import { temporaryFolder } from "../../testing/broker";
import { createPartition, partitionOf, send, valuesOf } from "../../testing/messages";
import { openBucket } from "../bucket/open";
import { within } from "../bucket/within";
import { SKIPPED_OFFSETS } from "../restore/lost-tail";
import { Faults } from "../testing/faults";
import { Site } from "../testing/site";
import { Ledger } from "./ledger";
import { forgetStandby, listStandbys, promoteStandby } from "./orders";
import { hasTakenOver } from "./standby-folder";
import { isLeaseWrite, isManifestWrite, leaseMs, NEVER, startSite, until } from "./testing/pair";

test("with no standby, a node only looks for one, and an outage stops nothing", async () => {
  const { primary, orders } = await startSite();
  primary.faults.fault = "down";
  const leaseCalls = () => primary.faults.calls.filter(({ key }) => key.includes("/standby/"));
  await until(() => leaseCalls().length > 4);
  expect(await send(orders, "b")).toBe(1);
  expect(new Set(leaseCalls().map(({ kind }) => kind))).toEqual(new Set(["list"]));
});

test("a lapsed lease holds every acknowledgement, by the clock and not by a timer, until it is renewed", async () => {
  const { primary, orders, addStandby } = await startSite();
  const others = await Promise.all(
    ["kv", "memory"].map((storage) => createPartition(primary, { name: storage, storage })),
  );
  await send(others[1], "reserves offsets");
  const standby = await addStandby();
  await until(() => primary.mirror.status().standbys[0]?.isAlive);
  standby.faults.fault = primary.faults.fault = "down";

  // As after a pause, no timer has run when the first write comes.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, leaseMs);
  const answers = vi.fn();
  const writes = [
    ...[others[1], others[0], orders].map((each) => send(each, "b")),
    primary.topics.create({ name: "new" }),
  ];
  for (const write of writes) void write.then(answers);
  await until(() => orders.progress.synced === orders.progress.appended);
  await inTime(50, Promise.all(writes));
  expect(answers).not.toHaveBeenCalled();
  expect(orders.highWatermark).toBe(1);
  expect(primary.mirror.status().leaseLapsed).toBe(true);

  // The standby does not hold the outage against the primary.
  standby.faults.fault = primary.faults.fault = undefined;
  await Promise.all(writes);
  await standby.outwait();
});

test("a standby replaces a primary that is cut off, which acknowledges nothing more and cannot return", async () => {
  const { primary, orders, addStandby, serve, site } = await startSite();
  const standby = await addStandby();
  primary.faults.fault = "hanging";
  const successor = await standby.promoted();
  const late = send(orders, "late").catch((error) => error.code);
  expect(await send(partitionOf(successor, "orders"), "b")).toBe(1 + SKIPPED_OFFSETS);

  primary.faults.fault = undefined;
  expect(await late).toBe("OUTCOME_UNKNOWN");
  expect(primary.fenced[0]).toContain("Another broker has taken");
  await primary.close();
  await expect(serve({ dataDir: primary.dataDir })).rejects.toThrow("serve an empty folder with --standby");
  await expect(site.serve({ dataDir: primary.dataDir, mirror: false })).rejects.toThrow("A standby follows");
  expect(await valuesOf(partitionOf(successor, "orders"))).toEqual(["a", "b"]);
  expect(successor.fenced).toEqual([]);
  expect(existsSync(join(successor.dataDir, "has-standby"))).toBe(false);
});

test("a manifest that lands during the takeover is taken in", async () => {
  const { primary, orders, addStandby, site } = await startSite({ sync: true });
  const standby = await addStandby();
  standby.faults.fault = (call) => (isManifestWrite(call) ? "hanging" : undefined);
  primary.faults.fault = (call) => (isManifestWrite(call) ? "hanging" : undefined);
  const { number } = (await site.newestCut()).head;
  const writes = primary.faults.calls.filter(isManifestWrite).length;
  void send(orders, "in flight").catch(() => {});
  await until(() => primary.faults.calls.filter(isManifestWrite).length > writes);
  primary.faults.fault = (call) => (isManifestWrite(call) ? "hanging" : "down");
  await until(() => standby.faults.calls.some(isManifestWrite));
  primary.faults.fault = (call) => (isManifestWrite(call) ? undefined : "down");
  await until(async () => (await site.newestCut()).head.number > number);
  standby.faults.fault = undefined;

  const taken = partitionOf(await standby.promoted(), "orders");
  expect(await send(taken, "b")).toBe(2);
  expect(await valuesOf(taken)).toEqual(["a", "in flight", "b"]);
  primary.faults.fault = undefined;
  await until(() => primary.fenced.length);
});

test("a primary that restarts goes on, but only with its lease; one that stays stopped loses nothing", async () => {
  const { primary, addStandby, serve } = await startSite({ roundMs: 60_000 });
  const standby = await addStandby();
  standby.faults.fault = "down";
  await primary.close();
  const faults = new Faults();
  faults.fault = "down";
  const starting = serve({ dataDir: primary.dataDir, faults });
  await until(() => faults.calls.length > 3);
  expect(await inTime(0, starting)).toBe(false);
  faults.fault = undefined;
  const restarted = await starting;
  standby.faults.fault = undefined;
  await send(partitionOf(restarted, "orders"), "b");
  await restarted.close();

  const taken = partitionOf(await standby.promoted(), "orders");
  expect(await send(taken, "c")).toBe(2);
  expect(await valuesOf(taken)).toEqual(["a", "b", "c"]);
});

test("a primary that keeps crashing gives way to its standby, and serves on if none takes over", async () => {
  const { site, primary, addStandby, serve, newestEntry } = await startSite();
  const standby = await addStandby();
  standby.faults.fault = "down";
  await site.lose(primary);
  const startAndCrash = async () => site.lose(await serve({ dataDir: primary.dataDir }));
  // On a slow machine a start may last, and the count begins again.
  const crashThrice = async () => {
    while ((await newestEntry()).shortRuns !== 3) await startAndCrash();
  };
  await crashThrice();
  await startAndCrash();
  expect((await newestEntry()).shortRuns ?? 1).toBe(1);

  await crashThrice();
  const faults = new Faults();
  const refused = serve({ dataDir: primary.dataDir, faults }).catch((error) => error.message);
  // However slow the machine, the standby acts while this start waits.
  await until(() => faults.calls.filter(({ key }) => key.endsWith("standby/")).length > 1);
  faults.fault = "hanging";
  standby.faults.fault = undefined;
  const successor = await standby.promoted();
  faults.fault = undefined;
  expect(await refused).toMatch(/Another broker has taken|belongs to another data folder/);
  expect(faults.calls.filter(isLeaseWrite)).toEqual([]);
  expect(await valuesOf(partitionOf(successor, "orders"))).toEqual(["a"]);
});

test("on command the primary hands over with nothing lost, and does not take the lease back", async () => {
  const onHandOver = vi.fn();
  const { primary, orders, addStandby, serve, node } = await startSite({
    roundMs: 60_000,
    leaseMs: 1_500,
    onHandOver,
  });
  const standby = await addStandby();
  const promotion = promoteStandby(node, undefined, NEVER);
  await until(() => onHandOver.mock.calls.length);
  await send(orders, "b");
  await primary.close();
  await expect(serve({ dataDir: primary.dataDir })).rejects.toThrow("Another broker has taken");
  expect(await send(partitionOf(await standby.promoted(), "orders"), "c")).toBe(2);
  expect(await promotion).toMatchObject({ wasHandedOver: true });
});

test("a standby that the primary never knew of takes over only on command", async () => {
  const { site, primary, startStandby, node } = await startSite();
  await site.lose(primary);
  await expect(promoteStandby(node, undefined, NEVER)).rejects.toThrow("No standby is registered");
  const standby = await startStandby();
  await standby.outwait();
  expect(await listStandbys(node)).toMatchObject([{ isAlive: true, isAcknowledged: false }]);
  const [promotion, successor] = await Promise.all([promoteStandby(node, "", NEVER), standby.promoted()]);
  expect(promotion.wasHandedOver).toBe(false);
  expect(await valuesOf(partitionOf(successor, "orders"))).toEqual(["a"]);
});

test("of two standbys one takes over, and the other then stands by for that", async () => {
  const { site, primary, addStandby, node } = await startSite();
  const standbys = [await addStandby(), await addStandby()];
  await expect(forgetStandby(node)).rejects.toThrow("Name one standby");
  await site.lose(primary);
  const winner = await Promise.race(standbys.map((each) => each.tookOver.then(() => each)));
  const [other] = standbys.filter((each) => each !== winner);
  // Or on a slow machine it would rightly take over from a winner that is late.
  other.faults.fault = "down";
  const second = await winner.promoted();
  other.faults.fault = undefined;
  await send(partitionOf(second, "orders"), "b");
  await other.outwait();
  await second.close();
  expect(await valuesOf(partitionOf(await other.promoted(), "orders"))).toEqual(["a", "b"]);
});

test("a standby that was paused does not win with a number that has been trimmed", async () => {
  const entry = { state: "held", holder: "a", run: "a", leaseMs, standbys: [] } as const;
  const own = new Ledger(within(await openBucket({ url: new Site().url }), "node-1"));
  for (let number = 0; number < 32; number++) await own.trim((await own.append(number, entry)) as never);
  expect((await own.look()).numbers).toHaveLength(16);
  expect(await own.append(3, { ...entry, holder: "b" })).toBeUndefined();
});

test("a renewal whose answer is lost is not taken for another broker's", async () => {
  const { primary, orders, addStandby } = await startSite();
  (await addStandby()).faults.fault = "down";
  const renewals = () => primary.faults.calls.filter(isLeaseWrite).length;
  const before = renewals();
  primary.faults.fault = (call) => (isLeaseWrite(call) ? "answer-lost" : undefined);
  await until(() => renewals() > before + 2);
  primary.faults.fault = undefined;
  await until(() => renewals() > before + 4);
  await send(orders, "b");
  expect(primary.fenced).toEqual([]);
});

test("a standby that stops or is forgotten frees the primary; one that was killed is the same on its return", async () => {
  const { primary, orders, addStandby, startStandby, node, ledger } = await startSite();
  const isBound = () => existsSync(join(primary.dataDir, "has-standby"));
  const killed = await addStandby();
  const { members } = await ledger.look();
  killed.faults.fault = "down";
  await killed.stop();
  await until(() => primary.mirror.status().standbys[0]?.isAlive === false);
  await expect(promoteStandby(node, undefined, NEVER)).rejects.toThrow("does not answer");
  expect(isBound()).toBe(true);
  await forgetStandby(node, members[0].slice(0, 4));
  await until(() => !isBound());

  const again = await startStandby({ dataDir: killed.dataDir });
  await until(isBound);
  expect((await ledger.look()).members).toEqual(members);
  await again.stop();
  await until(() => !isBound());
  primary.faults.fault = "down";
  const calls = primary.faults.calls.length;
  await until(() => primary.faults.calls.length > calls + 3);
  await send(orders, "b");
});

test("a standby that died as it took over finishes that at its next start", async () => {
  const { site, primary, addStandby, startStandby } = await startSite();
  const standby = await addStandby();
  standby.faults.fault = () => (standby.faults.calls.some(isManifestWrite) ? "down" : undefined);
  await site.lose(primary);
  await until(() => standby.faults.calls.some(isManifestWrite));
  await standby.stop();
  const successor = await (await startStandby({ dataDir: standby.dataDir })).promoted();
  expect(await valuesOf(partitionOf(successor, "orders"))).toEqual(["a"]);
});

test("a restored folder waits out the lease of a dead primary, and neither it nor an old copy disturbs a live one", async () => {
  const { site, primary, orders, addStandby, serve } = await startSite();
  const standby = await addStandby();
  standby.faults.fault = "down";
  const oldCopy = temporaryFolder();
  cpSync(primary.dataDir, oldCopy, { recursive: true, filter: (path) => !path.endsWith("/lock") });
  await send(orders, "b");
  await primary.mirror.catchUp();
  await expect(serve({ dataDir: oldCopy })).rejects.toThrow("an old copy or damaged");
  const { dataDir } = await site.restore();
  await expect(serve({ dataDir })).rejects.toThrow("Another broker has taken");
  expect(primary.fenced).toEqual([]);

  await site.lose(primary);
  const restored = await serve({ dataDir: (await site.restore()).dataDir });
  expect(primary.mirror.hasLease).toBe(false);
  expect(await valuesOf(partitionOf(restored, "orders"))).toEqual(["a", "b"]);
});

test("a primary whose disk has failed hands over, and one outlives a damaged entry of its lease", async () => {
  const onHandOver = vi.fn();
  const { site, primary, addStandby, serve } = await startSite({ onHandOver });
  const standby = await addStandby();
  primary.storage.context.health.reportFailure("kv", new Error("EIO"));
  await until(() => onHandOver.mock.calls[0]?.[0].includes("A write to the disk failed"));
  standby.faults.fault = "down";
  await primary.close();
  const newest = readdirSync(site.pathOf("standby/lease")).sort().at(-1);
  writeFileSync(site.pathOf(`standby/lease/${newest}`), "{");
  await send(partitionOf(await serve({ dataDir: primary.dataDir }), "orders"), "b");
});

test("a standby refuses a service that ignores conditions, a cluster's node, and a folder with data", async () => {
  const { startStandby, ledger, primary } = await startSite();
  await primary.close();
  const faults = new Faults();
  faults.fault = "unconditional";
  await expect((await startStandby({ faults })).tookOver).rejects.toThrow("If-None-Match");
  await ledger.markClustered(true);
  await expect((await startStandby()).tookOver).rejects.toThrow("a node of a cluster");
  rmSync(join(primary.dataDir, "mirror.json"));
  await expect((await startStandby({ dataDir: primary.dataDir })).tookOver).rejects.toThrow(
    "which a standby would replace",
  );
});

test("a promotion waits while the mirror lacks what the primary has acknowledged", async () => {
  const onHandOver = vi.fn();
  const { primary, orders, addStandby, ledger } = await startSite({ onHandOver, leaseMs: 1_000 });
  await addStandby();
  primary.faults.fault = ({ key }) => (key.includes("/data/") ? "down" : undefined);
  await send(orders, "b");
  await until(() => primary.mirror.status().failure);
  await ledger.order((await ledger.look()).members[0]);
  const renewals = () => primary.faults.calls.filter(isLeaseWrite).length;
  const before = renewals();
  await until(() => renewals() > before + 4);
  expect(onHandOver).not.toHaveBeenCalled();
  primary.faults.fault = undefined;
  await until(() => onHandOver.mock.calls.length);
});

test("a standby that cannot read the newest cut leaves the lease to a primary that returns", async () => {
  const { primary, orders, addStandby } = await startSite();
  const standby = await addStandby();
  standby.faults.fault = ({ key }) => (key.includes("/data/") ? "down" : undefined);
  await send(orders, "b");
  await until(() => primary.mirror.status().standbys[0]?.failure);
  primary.faults.fault = "down";
  await standby.outwait();
  primary.faults.fault = undefined;
  expect(await send(orders, "c")).toBe(2);
  expect(primary.fenced).toEqual([]);
});

test("a standby follows a mirror that was deleted and made again, and not what it held of the first", async () => {
  const { site, primary, orders, addStandby, serve } = await startSite();
  for (const value of "bcdefghi") await send(orders, value).then(() => primary.mirror.catchUp());
  const standby = await addStandby();
  standby.faults.fault = "down";
  await primary.close();
  rmSync(site.pathOf(""), { recursive: true, maxRetries: 10 });
  const again = await serve({ dataDir: primary.dataDir });
  await send(partitionOf(again, "orders"), "new");
  await again.mirror.catchUp();
  standby.faults.fault = undefined;
  await until(() => again.mirror.status().standbys.length);
  await site.lose(again);
  expect(await valuesOf(partitionOf(await standby.promoted(), "orders"))).toEqual([..."abcdefghi", "new"]);
});

test("an idle node that a restore has replaced does not take the lease when a standby comes", async () => {
  const { site, primary, serve, startStandby, ledger } = await startSite({ roundMs: 60_000 });
  const restored = await serve({ dataDir: (await site.restore()).dataDir });
  await restored.mirror.catchUp();
  restored.faults.fault = "down";
  await startStandby();
  await until(async () => primary.fenced.length || (await ledger.look()).newest);
  expect((await ledger.look()).newest).toBe(0);
  restored.faults.fault = undefined;
  await until(() => restored.mirror.status().standbys.length);
  expect(restored.fenced).toEqual([]);
});

test("only a folder that has taken over serves under --standby, and once emptied it is a new standby", async () => {
  const { site, primary, addStandby, startStandby, ledger } = await startSite();
  const standby = await addStandby();
  const [id] = (await ledger.look()).members;
  const restored = await site.restore();
  for (const { dataDir } of [primary, restored, standby]) expect(hasTakenOver(dataDir)).toBe(false);
  await expect((await startStandby(restored)).tookOver).rejects.toThrow("which a standby would replace");
  await site.lose(primary);
  const successor = await standby.promoted();
  await until(async () => (await ledger.look()).members.length === 0);
  await successor.close();
  const { dataDir } = standby;
  expect(hasTakenOver(dataDir)).toBe(true);

  for (const name of readdirSync(dataDir))
    if (!name.startsWith(".")) rmSync(join(dataDir, name), { recursive: true });
  await startStandby({ dataDir });
  await until(async () => (await ledger.look()).members.length);
  expect((await ledger.look()).members).not.toContain(id);
});

test("time in which the machine was suspended counts against the lease", async () => {
  const { primary, addStandby } = await startSite({ leaseMs: 2_000 });
  await addStandby();
  await until(() => primary.mirror.hasLease);
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  const { hasLease } = primary.mirror;
  clock.mockRestore();
  expect(hasLease).toBe(false);
});

import { expect, test } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { Site } from "../../mirror/testing/site";
import { openTestBroker } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { createPartition, send } from "../../testing/messages";
import { adminOf, asUser } from "../testing/admins";
import { lakeAlerts, mirrorAlerts } from "./alerts";

const PAGE = { limit: 100 };
const NOW = 1e9;
const adminOn = (broker) => adminOf(broker, new Metrics());

test("with no mirror there is no lag of 0, in the call or the metrics", async () => {
  const admin = adminOn(await openTestBroker());
  expect(await admin.getMirror(PAGE)).toMatchObject({ mode: "off", url: null, lagBytes: null });
  expect(await admin.prometheusText()).not.toContain("braidmq_mirror");
});

test("lag, failure and each segment's place follow the bucket", async () => {
  const broker = await new Site().serve();
  const admin = adminOn(broker);
  const places = async () =>
    (await admin.listSegments({ name: "t", partition: 0, ...PAGE })).items.map(({ place }) => place);
  const partition = await createPartition(broker, { name: "t", settings: { segmentBytes: 1024 } });
  broker.faults.fault = "down";
  for (const letter of "abc") await send(partition, letter.repeat(10_000));
  await expect.poll(async () => (await admin.getMirror(PAGE)).failure).not.toBeNull();
  expect((await admin.getMirror(PAGE)).lagBytes).toBeGreaterThan(30_000);
  expect(await admin.prometheusText()).toMatch(/^braidmq_mirror_lag_bytes 3\d{4}$/m);
  expect(await places()).toEqual(["disk", "disk", "disk"]);

  broker.faults.fault = undefined;
  await admin.updateTopic({ name: "t", localRetentionBytes: 15_000 });
  await expect.poll(places).toEqual(["bucket", "both", "both"]);
  await expect.poll(() => admin.getMirror(PAGE)).toMatchObject({ lagBytes: 0, lagMs: 0, failure: null });
  expect(await admin.prometheusText()).toMatch(/^braidmq_mirror_lag_seconds 0$/m);
  expect((await admin.getMirror(PAGE)).coldBytes).toBeGreaterThan(10_000);
  await expect.poll(async () => (await admin.diskUsage(PAGE)).topics[0]?.segmentBytes).toBeLessThan(30_000);
});

test("the lake's topics are paged, and a user learns only of their own", async () => {
  const broker = await new Site().serve({ now: () => Date.now() - 60_000 });
  const admin = adminOn(broker);
  for (const name of ["secret", "mine"])
    await send(await createPartition(broker, { name, settings: { lake: true } }), "x");
  // With no encoder, both fail.
  await broker.lake.runDue();
  const first = (await admin.getMirror({ limit: 1 })).lake;
  expect(first).toMatchObject({ items: [{ name: "mine", prefix: "lake/topic=mine/" }], nextCursor: "mine" });
  const second = (await admin.getMirror({ limit: 1, cursor: "mine" })).lake;
  expect(second).toMatchObject({ items: [{ name: "secret" }], nextCursor: null });

  const { editor } = broker.access;
  await editor.putUsers([
    { name: "root", role: "admin", password: "password" },
    { name: "vera", role: "viewer" },
  ]);
  await editor.addRules([{ user: "vera", resource: "topic", pattern: "mine", actions: ["read"] }]);
  for (const user of ["root", "vera"]) {
    const theirs = asUser(admin, user);
    for (const answer of [
      await theirs.getMirror(PAGE),
      await theirs.overview(),
      await theirs.prometheusText(),
    ]) {
      expect(JSON.stringify(answer)).toContain("mine");
      expect(JSON.stringify(answer).includes("secret")).toBe(user === "root");
    }
  }
});

test("any node gives each node's mirror, and no total while one has none", async () => {
  const mirror = { url: new Site().url, sync: false, roundMs: 20 };
  const admins = new Map();
  const cluster = await openTestCluster({
    size: 2,
    broker: { mirror },
    onStart: (broker) => admins.set(broker.nodeId, adminOn(broker)),
  });
  const nodes = [1, 2].map((id) => ({
    id,
    mode: "async",
    lagBytes: 0,
    manifest: { number: expect.any(Number) },
  }));
  await expect.poll(() => admins.get(2).getMirror(PAGE)).toMatchObject({ lagBytes: 0, nodes });
  await cluster.add({ mirror: undefined });
  await expect
    .poll(() => admins.get(1).getMirror(PAGE))
    .toMatchObject({ lagBytes: null, nodes: [{ id: 1 }, { id: 2 }, { id: 3, mode: "off" }] });
});

const SOUND = {
  mode: "async",
  url: "s3://b/p",
  lagBytes: 0,
  lagMs: 0,
  arrivingBytes: 0,
  damagedObjects: [],
  standbys: [],
};
const STANDBY = { id: "s1", host: "spare", isAlive: true, seenAt: NOW - 60_000 };
const failing = (ms) => ({ failure: { message: "No such bucket", since: NOW - ms } });

test.each([
  [{}, undefined],
  [{ ...failing(500), lagBytes: 9, lagMs: 900 }, undefined],
  [
    { ...failing(20_000), lagBytes: 2048 },
    /^warning .*20 seconds.*goes on.*2 KiB would be lost.*No such bucket\.$/,
  ],
  [failing(600_000), /^critical .*failing for 10 minutes/],
  [{ ...failing(5_000), mode: "sync" }, /^critical .*not acknowledged/],
  [{ lagBytes: 2 ** 30, lagMs: 45_000 }, /^warning .*45 seconds behind, so 1 GiB/],
  [{ damagedObjects: ["data/7"] }, /^critical .*1 object .*data\/7/],
  [{ mode: "read-only", arrivingBytes: 1024 }, /^warning .*1 KiB from s3:\/\/b\/p.*without --mirror/],
  [{ standbys: [STANDBY] }, undefined],
  [{ standbys: [{ ...STANDBY, isAlive: false }] }, /^warning .*on spare.*60 seconds.*forget-standby s1/],
  [{ standbys: [{ ...STANDBY, failure: "Is it mounted?" }] }, /^warning .*not keep up\. Is it mounted\?$/],
  [{ standbys: [{ ...STANDBY, isAlive: false }], leaseLapsed: true }, /^critical .*acknowledges nothing/],
  [{ standbys: [STANDBY], ...failing(5_000), lagBytes: 9 }, /^warning .*goes on.*would be lost/],
  [{ arrivingBytes: 1024 }, /^info .*still arriving/],
])("the alert for a mirror with %j", (state, expected) => {
  const said = mirrorAlerts({ ...SOUND, ...state }, NOW).map(
    ({ severity, message }) => `${severity} ${message}`,
  );
  expect(said).toEqual(expected ? [expect.stringMatching(expected)] : []);
});

test("the lake has one alert of each kind, and old losses end", () => {
  const topics = [
    { name: "waits", lagMs: 299_000, missed: { offsets: 1, at: NOW - 2 * 86_400_000 } },
    { name: "a", lagMs: 3_600_000, ...failing(60_000) },
    { name: "b", lagMs: 0, ...failing(60_000) },
    { name: "slow", lagMs: 1_200_000, missed: { offsets: 1, at: NOW } },
  ];
  expect(lakeAlerts(topics, NOW)).toMatchObject([
    { id: "mirror:lake-failing", topic: null, message: expect.stringMatching(/"a" and "b" cannot/) },
    { id: "mirror:lake-behind", topic: "slow", message: expect.stringMatching(/20 minutes behind/) },
    { id: "mirror:lake-missed", topic: "slow", severity: "critical" },
  ]);
});

/** Each metric and alert, before, under and after its fault. */
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { timingSyncs } from "../../metrics/sync-times";
import { Site } from "../../mirror/testing/site";
import { openClient } from "../../protocols/amqp/topology/testing/client";
import { groupClient } from "../../protocols/kafka/groups/testing/group-client";
import { batchOf, startKafka } from "../../protocols/kafka/testing/kafka-fixture";
import { consume, numbered } from "../../queues/testing/queues";
import { realDisk } from "../../storage/files/disk";
import { openTestBroker } from "../../testing/broker";
import { startEtcd } from "../../testing/etcd";
import { at } from "../amqp/testing/fixture";
import { adminOf, openAdminCluster } from "../testing/admins";

const GIB = 2 ** 30;
const isPositive = expect.toSatisfy((value) => value > 0);

/** By name and labels, without the prefix. */
async function scrape(admin) {
  const lines = (await admin.prometheusText()).matchAll(/^braidmq_(.*) (\S+)$/gm);
  return Object.fromEntries(Array.from(lines, ([, series, value]) => [series, Number(value)]));
}

const alertsOf = async (admin, kind) =>
  (await admin.overview()).alerts.filter(({ id }) => id.startsWith(kind));
const publish = (admin, name, value = "v") => admin.publish({ name, partition: 0, messages: [{ value }] });

function moveClock(aheadMs) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + aheadMs });
  onTestFinished(() => void vi.useRealTimers());
}

async function openGroups() {
  const kafka = await startKafka();
  const { groups } = kafka.listener.services;
  const repeat = vi.spyOn(groups, "repeat").mockImplementation(() => {});
  const admin = adminOf(kafka.broker, new Metrics(), { groups });
  await kafka.client.produce("t", batchOf(numbered(200)));
  return { admin, client: kafka.client, sample: repeat.mock.calls[0][2] };
}

test("a group that stops committing falls behind, gets an alert, and loses it when it catches up", async () => {
  const { admin, client, sample } = await openGroups();
  const group = groupClient(client);
  await group.commit(150);
  await sample();
  expect(await alertsOf(admin, "lag:")).toEqual([]);
  moveClock(125_000);
  await sample();
  expect(await scrape(admin)).toMatchObject({
    'consumer_group_lag_messages{group="g"}': 50,
    'consumer_group_lag_seconds{group="g"}': expect.toSatisfy((seconds) => seconds >= 125),
    consumer_groups_lag_messages: 50,
  });
  expect(await alertsOf(admin, "lag:")).toMatchObject([
    {
      severity: "warning",
      group: "g",
      message: expect.stringMatching(/"g" is \d minutes behind, with 50 messages.*no consumer/),
    },
  ]);
  moveClock(3_600_000);
  await sample();
  expect(await alertsOf(admin, "lag:")).toMatchObject([{ severity: "info" }]);
  await group.commit(200);
  await sample();
  expect(await scrape(admin)).toMatchObject({
    'consumer_group_lag_seconds{group="g"}': 0,
    consumer_groups_lag_messages: 0,
  });
  expect(await alertsOf(admin, "lag:")).toEqual([]);
});

test("of many groups, those furthest behind have series, and a few have alerts", async () => {
  const { admin, client, sample } = await openGroups();
  await Promise.all(numbered(130).map((number) => groupClient(client, `g${number}`).commit(Number(number))));
  moveClock(61_000);
  await sample();
  const names = Object.keys(await scrape(admin)).filter((name) =>
    name.startsWith("consumer_group_lag_messages"),
  );
  expect(names.sort()).toEqual(
    numbered(100)
      .map((number) => `consumer_group_lag_messages{group="g${number}"}`)
      .sort(),
  );
  expect((await alertsOf(admin, "lag:")).slice(5)).toMatchObject([
    { message: "At least 95 more groups are behind." },
  ]);
});

test("a queue with a stuck consumer deepens, falls behind and drops, and one for keeping messages gets no alert", async () => {
  const client = await openClient();
  // So that only a scrape takes a sample.
  vi.spyOn(client.model, "repeat").mockImplementation(() => {});
  const admin = adminOf(client.broker, new Metrics(), { amqp: client.model });
  await client.queue("jobs", { "x-max-length": 3 });
  await client.queue("parked");
  const stuck = await consume(client.broker, client.session.queue("jobs"), { prefetch: 1 });
  const labels = '{vhost="/",queue="jobs"}';
  expect(await scrape(admin)).toMatchObject({
    [`queue_lag_seconds${labels}`]: 0,
    'queues_dropped_total{reason="maxlen"}': 0,
  });

  await client.publish("", "jobs", "held");
  await stuck.whenReceived(1);
  for (const name of ["jobs", "parked"]) await client.publish("", name, numbered(5));
  await client.whenHolding("jobs", 3);
  moveClock(90_000);
  expect(await scrape(admin)).toMatchObject({
    [`queue_messages_ready${labels}`]: 3,
    [`queue_messages_unacked${labels}`]: 1,
    [`queue_lag_seconds${labels}`]: expect.toSatisfy((seconds) => seconds >= 90),
    'queues_dropped_total{reason="maxlen"}': 2,
  });
  expect(await alertsOf(admin, "lag:")).toMatchObject([{ severity: "warning", queue: at("jobs") }]);

  stuck.acksAtOnce = true;
  stuck.settle("ack", "held");
  await stuck.whenReceived(4);
  moveClock(5_000);
  expect(await scrape(admin)).toMatchObject({ [`queue_lag_seconds${labels}`]: 0 });
  expect(await alertsOf(admin, "lag:")).toEqual([]);
  expect(await admin.getQueue(at("jobs"))).toMatchObject({
    lag: { secondsBehind: 0 },
    consumers: [{ acked: 4, ackedPerSecond: isPositive }],
  });
  expect((await admin.queueHistory(at("jobs", { range: "5m" }))).slice(-2)).toMatchObject([
    { lag: 4 },
    { lag: 0, consumedPerSecond: isPositive },
  ]);
});

test("a disk that fills is foreseen, and then refuses writes", async () => {
  const metrics = new Metrics(0);
  let freeBytes = 100 * GIB;
  const disk = { ...realDisk, space: async () => ({ freeBytes, totalBytes: 100 * GIB }) };
  const broker = await openTestBroker({ disk, minFreeDiskBytes: GIB });
  const admin = adminOf(broker, metrics, { minFreeDiskBytes: GIB });
  const pass = async (from, to, gibPerMinute) => {
    for (let second = from + 10; second <= to; second += 10) {
      freeBytes -= (gibPerMinute * GIB) / 6;
      await broker.storage.diskGuard.measure();
      metrics.closeSecond(second, 10);
    }
    return (await admin.diskUsage({ limit: 1 })).nodes[0];
  };
  expect(await pass(0, 600, 0)).toMatchObject({ growthBytesPerSecond: 0, secondsUntilFull: null });
  expect(await alertsOf(admin, "disk")).toEqual([]);

  expect((await pass(600, 4200, 1)).secondsUntilFull / 60).toBeCloseTo(39, 1);
  expect((await scrape(admin)).disk_free_bytes / GIB).toBeCloseTo(40);
  expect(await alertsOf(admin, "disk")).toMatchObject([
    { message: expect.stringMatching(/60 GiB an hour.* in 3[89] minutes/) },
  ]);

  expect(await pass(4200, 6570, 1)).toMatchObject({ secondsUntilFull: 0 });
  expect(await scrape(admin)).toMatchObject({ disk_full: 1 });
  expect(await alertsOf(admin, "disk")).toMatchObject([{ id: "disk-full" }]);
});

test("slow syncs show in their histogram, and a failed one as a failed log", async () => {
  const metrics = new Metrics();
  let fault = async () => {};
  const disk = timingSyncs(
    { ...realDisk, sync: (fd) => fault().then(() => realDisk.sync(fd)) },
    metrics.syncs,
  );
  const admin = adminOf(await openTestBroker({ disk }), metrics);
  await admin.createTopic({ name: "t", storage: "kv" });
  const slowCount = async () => {
    const all = await scrape(admin);
    return all.sync_latency_seconds_count - all['sync_latency_seconds_bucket{le="0.064"}'];
  };
  const before = await slowCount();
  fault = () => sleep(80);
  await publish(admin, "t");
  expect(await slowCount()).toBeGreaterThan(before);

  fault = () => Promise.reject(new Error("EIO"));
  await expect(publish(admin, "t")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  expect((await scrape(admin)).failed_logs).toBeGreaterThan(0);
  fault = async () => {};
});

test("the mirror's lag grows while its bucket is down", async () => {
  const broker = await new Site().serve();
  const admin = adminOf(broker, new Metrics());
  await admin.createTopic({ name: "t" });
  broker.faults.fault = "down";
  await publish(admin, "t");
  await expect
    .poll(() => scrape(admin))
    .toMatchObject({ mirror_lag_bytes: isPositive, mirror_lag_seconds: isPositive });
  broker.faults.fault = undefined;
  await expect.poll(() => scrape(admin)).toMatchObject({ mirror_lag_bytes: 0 });
});

test("any node adds up a topic's replicas on disk, and counts the partitions that a lost node troubles", async () => {
  const etcd = await startEtcd();
  onTestFinished(() => etcd.stop());
  const { cluster, on, onEach } = await openAdminCluster(etcd);
  await on(1).createTopic({ name: "lone", partitions: 3, replicas: 1 });
  await on(1).createTopic({ name: "shared", partitions: 5, storage: "kv" });
  await on(1).createTopic({ name: "strict", replicas: 3, minInSyncReplicas: 3 });
  await cluster.whenWhole();
  await publish(on(1), "lone", "x".repeat(2000));
  await publish(on(1), "shared", "x".repeat(1000));
  const [lone, shared] = await Promise.all(["lone", "shared"].map((name) => on(1).getTopic({ name })));
  await expect
    .poll(() => on(2).diskUsage({ limit: 9 }))
    .toMatchObject({
      nodes: [{ id: 1 }, { id: 2 }, { id: 3 }],
      topics: [
        { name: "shared", kvBytes: 3 * shared.bytes, segmentBytes: 0 },
        { name: "lone", kvBytes: 0, segmentBytes: lone.bytes },
      ],
    });

  const healthy = {
    offline_partitions: 0,
    under_replicated_partitions: 0,
    under_min_isr_partitions: 0,
    nodes_down: 0,
  };
  expect(await scrape(on(1))).toMatchObject(healthy);
  await cluster.stop(3);
  await onEach((admin) =>
    expect
      .poll(() => scrape(admin))
      .toMatchObject({
        offline_partitions: 1,
        // The broker's own topics count too.
        under_replicated_partitions: expect.toSatisfy((count) => count >= 6),
        under_min_isr_partitions: 1,
        nodes_down: 1,
        etcd_unreachable: 0,
      }),
  );
  await cluster.start(3);
  await expect.poll(() => scrape(on(1))).toMatchObject(healthy);
  await etcd.stop();
  await expect.poll(() => scrape(on(1))).toMatchObject({ etcd_unreachable: 1 });
});

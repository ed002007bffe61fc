import { afterAll, beforeAll, expect, test } from "vitest";
import { openTestCluster } from "../../testing/cluster";
import { startEtcd, type TestEtcd } from "../../testing/etcd";
import { copyOn, partitionOf } from "../../testing/messages";
import {
  DEVICE,
  DURABLE,
  MINUTE_MS,
  sendBy,
  syncCounter,
  TestHolder,
  TRANSIENT,
  testClock,
} from "../testing/origins";

let etcd: TestEtcd;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const BIG = "x".repeat(16 * 1024);
const onEach = (cluster, read) => () => Promise.all(cluster.brokers.map(read));
const thrice = (value) => [value, value, value];
const ledCopy = (cluster, name) =>
  cluster.brokers.map((broker) => partitionOf(broker, name)).find(({ role }) => role === "leader");
const followerOf = (cluster, name) =>
  cluster.brokers.find((broker) => partitionOf(broker, name).role === "other");

test("of creates that race, one gets a name or a filter; and thousands share their syncs", async () => {
  const counter = syncCounter();
  const cluster = await openTestCluster({ etcd, broker: { disk: counter.disk } });
  const race = async (create) =>
    (await Promise.allSettled(cluster.brokers.map(create))).map(({ reason }) => reason?.code).sort();
  expect(
    await race(({ topics, nodeId }) =>
      topics.create({ name: `t${nodeId}`, partitions: 1, settings: { mqttFilters: ["a/#"] } }),
    ),
  ).toEqual(["INVALID_SETTING", "INVALID_SETTING", undefined]);
  expect(new Set(cluster.brokers.map(({ topics }) => topics.captureOf("a/b").name)).size).toBe(1);
  const createOrFind = ({ topics }) =>
    topics
      .create({ name: "x/y", origin: DEVICE })
      .catch((error) => Promise.reject(topics.find("x/y") ? error : {}));
  expect(await race(createOrFind)).toEqual(["TOPIC_EXISTS", "TOPIC_EXISTS", undefined]);

  await cluster.whenWhole();
  counter.syncs = 0;
  const names = Array.from({ length: 2_000 }, (_, at) => `devices/${at}`);
  await Promise.all(names.map((name) => cluster.node(2).topics.create({ name, origin: DEVICE })));
  for (const by of ["qos0", "mqtt"]) {
    await Promise.all(names.map(async (name) => sendBy(by, (await cluster.leaderOf(name)).partition, by)));
  }
  expect(counter.syncs).toBeLessThan(names.length);
  await expect
    .poll(onEach(cluster, (broker) => partitionOf(broker, "devices/7").spans.map(({ engine }) => engine)))
    .toEqual(thrice(["memory", "kv"]));
});

test("every replica frees what a queue has settled, and every node knows when one is held back", async () => {
  const holder = new TestHolder();
  const cluster = await openTestCluster({
    etcd,
    broker: { memoryBudgetBytes: 1024 * 1024 },
    onStart: (broker) => holder.addTo(broker),
  });
  const moveHold = (name, offset, spare?) => {
    holder.hold(name, offset, spare);
    const follower = followerOf(cluster, name);
    follower.topics.onHoldMoved(partitionOf(follower, name));
  };
  await cluster.node(1).topics.create({ name: "q", origin: DURABLE, storage: "segment" });
  const { partition: queue } = await cluster.leaderOf("q");
  expect(queue.replicaState.partition).toBeUndefined();
  await Promise.all(Array.from({ length: 50 }, () => sendBy("amqp", queue, BIG)));
  const offsets = onEach(cluster, async (broker) => (await copyOn(broker, "q")).map(({ offset }) => offset));
  moveHold("q", 2, [[3, 50]]);
  await expect.poll(offsets).toEqual(thrice([2, 49]));
  moveHold("q", 50);
  await expect.poll(offsets).toEqual(thrice([]));

  holder.hold("pinned", 0);
  await cluster.node(1).topics.create({ name: "pinned", origin: TRANSIENT, storage: "memory" });
  const { partition: pinned } = await cluster.leaderOf("pinned");
  await Promise.all(Array.from({ length: 70 }, () => sendBy("amqp", pinned, BIG)));
  const isHeldBack = onEach(cluster, ({ topics }) => topics.isHeldBack(topics.find("pinned")));
  await expect.poll(isHeldBack).toEqual(thrice(true));
  await expect
    .poll(onEach(cluster, async (broker) => (await copyOn(broker, "pinned")).length))
    .toEqual(thrice(70));
  moveHold("pinned", 70);
  await expect.poll(isHeldBack).toEqual(thrice(false));
});

test("a topic vanishes only if no node objects, and returns above its offsets through a failover", async () => {
  const clock = testClock();
  const cluster = await openTestCluster({ etcd, broker: { now: clock.now } });
  for (const name of ["gone", "referred"]) await cluster.node(1).topics.create({ name, origin: DEVICE });
  new TestHolder().addTo(followerOf(cluster, "referred")).referred.add("referred");
  await sendBy("qos0", (await cluster.leaderOf("gone")).partition, "a", "b");
  await ledCopy(cluster, "gone").deleteBefore(2);
  const names = onEach(cluster, ({ topics }) => [...topics.all()].map(({ name }) => name));
  await expect
    .poll(() => {
      clock.pass(11 * MINUTE_MS);
      return names();
    })
    .toEqual(thrice(["referred"]));

  await cluster.node(3).topics.create({ name: "gone", origin: DEVICE });
  const { broker, partition } = await cluster.leaderOf("gone");
  const offset = await sendBy("qos0", partition, "c");
  expect(offset).toBeGreaterThanOrEqual(2);
  await cluster.restart(broker.nodeId);
  await cluster.whenWhole();
  expect(await sendBy("mqtt", (await cluster.leaderOf("gone")).partition, "d")).toBe(offset + 1);
  await expect.poll(onEach(cluster, (each) => copyOn(each, "gone"))).toEqual(
    thrice([
      { offset, value: "c" },
      { offset: offset + 1, value: "d" },
    ]),
  );
});

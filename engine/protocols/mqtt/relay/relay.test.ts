import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { numbered } from "../../../queues/testing/queues";
import { buildBatch, buildBatchAs } from "../../../records/build-batch";
import { MQTT_RELAYED, mqttAttributes } from "../../../records/writer";
import { malformedBatch } from "../../../testing/messages";
import { appendAsLeader } from "../../../topics/writes/publish";
import { QUIETLY } from "../sessions/testing/nodes";
import { openRelayNode, openRelayNodes, recordOf } from "./testing/nodes";

const named = (name, values) => values.map((value) => `${name} ${value}`);

/** Keeps the relay's references from their queues until the function that it returns is called. */
function stallReferences({ broker: { queues } }) {
  const outlet = queues.outlet("mqtt");
  const stalled = [];
  const stalling = { publish: (...args) => stalled.push(args) };
  vi.spyOn(queues, "outlet").mockReturnValue(stalling);
  return Object.assign(
    () => {
      stalling.publish = outlet.publish.bind(outlet);
      for (const args of stalled) outlet.publish(...args);
    },
    { stalled },
  );
}

const whenDozing = ({ broker: { queues } }) =>
  expect.poll(async () => (await queues.status(queues.find("relay", "default", "t"))).consumers).toEqual([]);

test("a record reaches the subscribers of its topic's name, live at QoS 0 and else by reference", async () => {
  const node = await openRelayNode(["orders"]);
  await node.write("orders", ["before"]);
  const [live, once, twice] = await Promise.all(
    [0, 1, 2].map((qos) => node.subscribed(`c${qos}`, "orders", qos)),
  );
  await twice.subscribe("#", 0);
  await node.write("orders", ["a", "b"]);
  const compressed = buildBatch([recordOf("c")], { compression: "gzip" });
  await appendAsLeader(node.partitionOf("orders"), compressed, "kafka");

  const expected = named("orders", ["a", "b", "c"]);
  expect(await once.queued(3)).toEqual(expected);
  expect(await twice.queued(3)).toEqual(expected);
  expect([once, twice].map(({ references }) => references[0].qos)).toEqual([1, 2]);
  expect([live.live, once.live, twice.live]).toEqual([expected, [], []]);
});

test("a malformed compressed batch keeps back neither later records nor those that are read with it", async () => {
  const first = await openRelayNode(["orders"]);
  await first.subscribed("c", "orders", 1);
  await first.write("orders", ["a"]);
  await appendAsLeader(first.partitionOf("orders"), malformedBatch(), "kafka");
  await first.write("orders", ["b"]);
  await (await first.subscriber("c")).queued(2);
  const subscriber = await (await first.restart()).subscriber("c");
  expect([...new Set(await subscriber.queued(2))]).toEqual(named("orders", ["a", "b"]));
});

test("a leading wildcard gets what HTTP wrote, and what Kafka or AMQP wrote only if it is captured", async () => {
  const node = await openRelayNode(["stream", "mixed"]);
  await node.broker.topics.create({
    name: "readings",
    partitions: 1,
    settings: { mqttFilters: ["sensors/#"] },
  });
  const all = await node.subscribed("all", "#", 0);
  const byName = await node.subscribed("by name", "readings", 0);

  await node.write("stream", ["kafka"]);
  await node.write("stream", ["amqp"], "amqp");
  expect(node.relayNames).toEqual([]);
  await node.write("mixed", ["1"], "http");
  await node.write("mixed", ["2"]);
  await node.write("mixed", ["3"], "http");
  await expect.poll(() => all.live).toEqual(["mixed 1", "mixed 3"]);

  const keys = ["other/1", "sensors/+", "sensors/\0", undefined, "sensors/1"];
  await node.write(
    "readings",
    keys.map((key, at) => recordOf(`${at}`, key)),
  );
  await expect.poll(() => all.live.slice(2)).toEqual(["sensors/1 4"]);
  expect(byName.live).toEqual(named("readings", numbered(4)));
});

test("what MQTT delivered when it was published is not relayed", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "t", 1);
  await node.write("t", ["first"]);
  for (const qos of [0, 1])
    await appendAsLeader(
      node.partitionOf("t"),
      buildBatchAs(mqttAttributes(qos), [recordOf("x", "t")]),
      "mqtt",
    );
  await node.write("t", ["last"]);
  expect(await subscriber.queued(2)).toEqual(["t first", "t last"]);
});

test("a record that claims to be a publish reaches only names that its topic captures, or just did", async () => {
  const node = await openRelayNode([]);
  const { topics } = node.broker;
  const topic = await topics.create({ name: "t", partitions: 1, settings: { mqttFilters: ["mine/#"] } });
  const subscriber = await (await node.subscribed("c", "+/1", 1)).subscribe("t", 1);
  const claim = (key) => {
    const batch = buildBatchAs(mqttAttributes(2) | MQTT_RELAYED, [recordOf("x", key)]);
    return appendAsLeader(node.partitionOf("t"), batch, "kafka");
  };
  await claim("theirs/1");
  expect(await subscriber.queued(1)).toEqual(["t x"]);
  await topics.change(topic, { settings: { mqttFilters: [] } });
  await whenDozing(node);
  await claim("mine/1");
  expect(await subscriber.queued(2)).toEqual(["t x", "mine/1 x"]);
});

test("a subscriber gets nothing that was written before it subscribed, however far the relay is behind", async () => {
  const node = await openRelayNode(["t"]);
  const early = await node.subscribed("early", "t", 1);
  const release = stallReferences(node);
  const backlog = numbered(30_000);
  await node.write("t", backlog);
  const late = await node.subscribed("late", "t", 1);
  const live = await node.subscribed("live", "$share/g/t", 0);
  await node.write("t", ["new"]);
  await early.subscribe("t", 2);
  release();

  expect(await early.queued(backlog.length + 1)).toEqual(named("t", [...backlog, "new"]));
  expect(await late.queued(1)).toEqual(["t new"]);
  expect(live.live).toEqual(["t new"]);
  await expect.poll(() => node.relay.startsFor("t")).toBeUndefined();
});

test("sessions that get the same references share one batch, and each gets its own in order", async () => {
  const node = await openRelayNode([]);
  await node.broker.topics.create({ name: "t", partitions: 1, settings: { mqttFilters: ["k/#"] } });
  const filters = ["k/#", "k/#", "k/+", "k/a", "k/a", "k/b"];
  const subscribers = await Promise.all(filters.map((filter, at) => node.subscribed(`c${at}`, filter, 1)));
  const release = stallReferences(node);
  await node.write(
    "t",
    ["k/a", "k/b", "k/a"].map((key, at) => recordOf(`${at}`, key)),
  );
  await expect.poll(() => release.stalled.map(([, { queues }]) => queues.length).sort()).toEqual([1, 2, 3]);
  release();

  expect(await subscribers[0].queued(3)).toEqual(["k/a 0", "k/b 1", "k/a 2"]);
  expect(await subscribers[3].queued(2)).toEqual(["k/a 0", "k/a 2"]);
  expect(await subscribers[5].queued(1)).toEqual(["k/b 1"]);
});

test("a round that fails is tried again before any later one", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "t", 2);
  const outlet = node.broker.queues.outlet("mqtt");
  let failures = 2;
  vi.spyOn(node.broker.queues, "outlet").mockReturnValue({
    publish(batch, targets, listener, token) {
      if (failures-- > 0) listener.onPublishFailed(token, new Error("Too few replicas"), []);
      else outlet.publish(batch, targets, listener, token);
    },
  });
  for (const value of numbered(3)) await node.write("t", [value]);
  expect(await subscriber.queued(3)).toEqual(named("t", numbered(3)));
});

test("a share's connected members take turns at QoS 1, and at QoS 2 a repeat goes to the same member", async () => {
  let node = await openRelayNode(["t"]);
  const ids = ["a", "b", "offline"];
  const [a, b, offline] = await Promise.all(ids.map((id) => node.subscribed(id, "$share/g/t", 1)));
  await offline.session.close(QUIETLY);
  await node.write("t", numbered(10));
  expect([...(await a.queued(5)), ...(await b.queued(5))].sort()).toEqual(named("t", numbered(10)));

  await node.broker.topics.create({ name: "u" });
  for (const id of ["x", "y"]) await node.subscribed(id, "$share/g/u", 2);
  const outlet = node.broker.queues.outlet("mqtt");
  const landed = vi.fn();
  // The references are stored, and the relay does not hear of it before it is stopped.
  const stopping = new Promise((resolve) =>
    vi.spyOn(node.broker.queues, "outlet").mockReturnValue({
      publish(batch, targets, listener) {
        const onPublished = () => {
          if (landed.mock.calls.length === 1) resolve(node.relay.close());
          landed();
          listener.onPublished(0);
        };
        outlet.publish(batch, targets, { ...listener, onPublished }, 0);
      },
    }),
  );
  await node.write("u", numbered(100));
  await stopping;
  node = await node.restart();

  const [x, y] = [await node.subscriber("x"), await node.subscriber("y")];
  await expect.poll(async () => (await x.queued(1)).length + (await y.queued(1)).length).toBe(200);
  const [ofX, ofY] = [new Set(await x.queued(1)), new Set(await y.queued(1))];
  expect(ofX.size + ofY.size).toBe(100);
});

test("an idle relay stops consuming, also after a restart, and the next write wakes it", async () => {
  let node = await openRelayNode(["t"]);
  let subscriber = await node.subscribed("c", "t", 0);
  for (const count of [1, 2]) {
    await node.write("t", [`${count}`]);
    await expect.poll(() => subscriber.live.length).toBe(count);
    await whenDozing(node);
  }
  node = await node.restart();
  subscriber = await node.subscriber("c");
  await expect.poll(() => node.relay.startsFor("t")).toBeUndefined();
  await whenDozing(node);
  const { topics } = node.broker;
  await topics.change(topics.find("t"), { partitions: 2 });
  await topics.publish(node.partitionOf("t", 1), [recordOf("in a new partition")], "kafka");
  await expect.poll(() => subscriber.live).toEqual(["t in a new partition"]);
});

test("a relay goes when no subscription matches, and no write is lost as it does", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "t", 0);
  await node.write("t", ["1"]);
  await expect.poll(() => subscriber.live).toEqual(["t 1"]);

  const { queues } = node.broker;
  const remove = queues.delete.bind(queues);
  let written: Promise<void> | undefined;
  vi.spyOn(queues, "delete").mockImplementationOnce(async (...args) => {
    await subscriber.subscribe("t", 0);
    written = node.write("t", ["2"]);
    await node.broker.topics.create({ name: "after a sync" });
    return remove(...args);
  });
  await subscriber.session.unsubscribe(["t"]);
  await expect.poll(() => subscriber.live).toEqual(["t 1", "t 2"]);
  await written;

  await subscriber.session.unsubscribe(["t"]);
  await expect.poll(() => node.relayNames).toEqual([]);
});

test("while the subscriptions may be stale, a write waits only a moment, and only where MQTT is in use", async () => {
  const node = await openRelayNode(["t"]);
  const isCurrent = vi.spyOn(node.subscriptions, "isCurrent", "get").mockReturnValue(false);
  await node.write("t", ["no MQTT"]);
  isCurrent.mockReturnValue(true);
  const subscriber = await node.subscribed("c", "t", 1);
  await node.write("t", ["current"]);

  isCurrent.mockReturnValue(false);
  const written = node.write("t", ["stale"]);
  await setImmediate();
  expect(node.partitionOf("t").endOffset).toBe(2);
  await written;
  isCurrent.mockRestore();
  expect(await subscriber.queued(2)).toEqual(["t current", "t stale"]);
});

test("subscribers on every node get a partition's records, through the loss of the relay's home", async () => {
  const { cluster, node, stop } = await openRelayNodes();
  await node(1).broker.topics.create({ name: "t" });
  await cluster.whenWhole();
  const ids = [1, 2, 3];
  const live = await Promise.all(ids.map((id) => node(id).subscribed(`live${id}`, "t", 0)));
  const queued = await Promise.all(ids.map((id) => node(id).subscribed(`queued${id}`, "t", 2)));
  // The sessions have made new replica groups, and at QoS 0 a change of leader may cost a message.
  await cluster.whenWhole();
  await node(1).write("t", ["a", "b"]);
  for (const subscriber of live) await expect.poll(() => subscriber.live).toEqual(["t a", "t b"]);
  for (const subscriber of queued) expect(await subscriber.queued(2)).toEqual(["t a", "t b"]);

  await cluster.whenWhole();
  const { queues } = node(1).broker;
  const { node: home } = await queues.status(queues.find("relay", "default", "t"));
  await stop(home);
  await cluster.leaderOf("t");
  const others = ids.filter((id) => id !== home);
  await node(others[0]).write("t", ["c"]);
  for (const id of others)
    await expect
      .poll(async () => [...new Set(await queued[id - 1].queued(3))])
      .toEqual(["t a", "t b", "t c"]);
});

test("a relay goes on after a late consumer of its last home has taken it over", async () => {
  const node = await openRelayNode(["orders"]);
  const { queues } = node.broker;
  const subscriber = await node.subscribed("c", "orders", 1);
  const consume = queues.consume.bind(queues);
  vi.spyOn(queues, "consume").mockImplementationOnce(async (relay, options, pump) => {
    const consumer = await consume(relay, options, pump);
    const late = { hasRoom: false, onMessage() {}, onReset() {}, onEnded() {} };
    await (await consume(relay, options, late)).close();
    return consumer;
  });
  await node.write("orders", ["a", "b"]);
  expect(await subscriber.queued(2)).toEqual(named("orders", ["a", "b"]));
});

import { describe, expect, test, vi } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { consume, createPartition, partitionOf, send, valuesOf } from "../testing/messages";
import { verifyDataDir } from "../verify";
import { defineTopic } from "./catalog/definition";
import {
  DEVICE,
  DURABLE,
  MINUTE_MS,
  sendBy,
  syncCounter,
  TestHolder,
  TRANSIENT,
  testClock,
} from "./testing/origins";

const DAY_MS = 24 * 60 * MINUTE_MS;
const names = (count) => Array.from({ length: count }, (_, at) => `devices/${at}`);

describe("hidden namespaces", () => {
  test("keep their own names and data, and show in no list or count", async () => {
    const clock = testClock();
    let broker = await openTestBroker(clock);
    for (const namespace of ["default", "hidden:a", "hidden:b"]) {
      const topic = await broker.topics.create({ name: "t", namespace, storage: "kv" });
      await send(broker.topics.partition(topic, 0), namespace);
    }
    broker = await restart(broker, clock);
    const { topics } = broker;
    const hidden = topics.partition(topics.find("t", "hidden:b"), 0);
    expect(await valuesOf(hidden)).toEqual(["hidden:b"]);
    expect([topics.count, topics.partitionCount, topics.countByEngine.kv]).toEqual([1, 1, 1]);
    expect((await topics.list({ limit: 9 })).items).toEqual([topics.find("t")]);
    expect(topics.findById(hidden.topic.id)).toBeUndefined();

    clock.pass(8 * DAY_MS);
    await broker.runUpkeep();
    expect(hidden.startOffset).toBe(1);
    const deleted = [];
    topics.onDeleted((topic) => deleted.push(topic));
    await topics.delete(hidden.topic);
    expect(deleted).toEqual([hidden.topic]);
    expect([topics.find("t", "hidden:b"), topics.find("t", "hidden:a")?.name]).toEqual([undefined, "t"]);
  });
});

describe("a topic with an origin", () => {
  test("is placed by whether it is durable, in a shared group even on segment", async () => {
    const broker = await openTestBroker({ defaultPartitions: 4 });
    const { topics } = broker;
    expect(topics.plan({ name: "t", origin: DEVICE })).toMatchObject({
      partitionCount: 1,
      storage: { engine: "memory", source: "policy" },
      settings: { retentionMs: DAY_MS },
    });
    expect(topics.plan({ name: "t", origin: DURABLE }).storage.engine).toBe("kv");
    const shared = await createPartition(broker, { name: "t", storage: "kv" });
    const pinned = await topics.create({
      name: "t",
      namespace: "hidden:a",
      origin: DURABLE,
      storage: "segment",
    });
    await topics.adopt(pinned);
    expect(topics.partition(pinned, 0).replicaState.id).toBe(shared.replicaState.id);
    expect(pinned).toMatchObject({ origin: undefined, storage: { engine: "segment", source: "override" } });
  });

  test("shares its syncs with thousands of others when it is made, first written and switched", async () => {
    const counter = syncCounter();
    const broker = await openTestBroker({ disk: counter.disk });
    const partitions = await Promise.all(
      names(3_000).map((name) => createPartition(broker, { name, origin: DEVICE })),
    );
    await Promise.all(partitions.map((partition) => sendBy("qos0", partition, "a")));
    expect(broker.topics.countByEngine.memory).toBe(3_000);
    await Promise.all(partitions.map((partition) => sendBy("mqtt", partition, "b")));
    expect(broker.topics.countByEngine.kv).toBe(3_000);
    expect(counter.syncs).toBeLessThan(150);
  });

  test.each([
    [DEVICE, "qos0", "mqtt"],
    [DEVICE, "qos0", "kafka"],
    [DEVICE, "qos0", "amqp"],
    [TRANSIENT, "amqp", "http"],
    [TRANSIENT, "amqp", "kafka"],
  ])(
    "%j stays in memory for %s, and leaves it, in order, before a write by %s",
    async (origin, quick, durable) => {
      let broker = await openTestBroker();
      const partition = await createPartition(broker, { name: "t", origin });
      await sendBy(quick, partition, "a");
      expect(partition.topic.storage.engine).toBe("memory");
      expect(await Promise.all([sendBy(durable, partition, "b"), sendBy(quick, partition, "c")])).toEqual([
        1, 2,
      ]);
      expect(await valuesOf(partition)).toEqual(["a", "b", "c"]);
      broker = await restart(broker);
      expect(await valuesOf(partitionOf(broker, "t"))).toEqual(["b", "c"]);
      expect(broker.topics.find("t").storage).toMatchObject({ engine: "kv", source: "policy" });
    },
  );

  test("keeps an override, and `auto` gives it back to its own rule", async () => {
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "t", origin: DEVICE, storage: "memory" });
    const { topic } = partition;
    await sendBy("mqtt", partition, "a");
    expect(topic.storage).toMatchObject({ engine: "memory", source: "override" });
    await broker.topics.change(topic, { storage: "auto" });
    expect(topic.storage).toMatchObject({ engine: "memory", source: "policy" });
    await sendBy("mqtt", partition, "b");
    await broker.topics.change(topic, { storage: "auto" });
    expect(topic.storage).toMatchObject({ engine: "kv", source: "policy" });
  });

  test.each([
    [{ settings: { retentionMs: 5 } }, undefined, 5],
    [{ settings: { retentionMs: -1 } }, undefined, -1],
    [{ settings: { retentionBytes: 5 } }, undefined, 7 * DAY_MS],
    [{ settings: { mqttFilters: ["a/#"] } }, undefined, 7 * DAY_MS],
    [{ partitions: 2 }, undefined, 7 * DAY_MS],
    [{ settings: { flush: "interval", mqttFilters: [] }, storage: "segment" }, "queue", -1],
  ])("after %j a queue's topic has the origin %s", async (change, origin, retentionMs) => {
    const broker = await openTestBroker();
    await broker.topics.change(await broker.topics.create({ name: "q", origin: DURABLE }), change);
    expect((await restart(broker)).topics.find("q")).toMatchObject({ origin, settings: { retentionMs } });
  });

  test("does not go with its queue once Kafka has begun to write to it", async () => {
    const broker = await openTestBroker();
    const partition = await createPartition(broker, { name: "q", origin: DURABLE });
    await Promise.all([sendBy("kafka", partition, "a"), broker.topics.delete(partition.topic, "queue")]);
    expect(await valuesOf(partition)).toEqual(["a"]);
  });
});

describe("captures", () => {
  const capturing = (name, ...mqttFilters) => ({ name, settings: { mqttFilters } });

  test("find their topic through changes and restarts, and raise the routing version", async () => {
    let broker = await openTestBroker();
    const versions = new Set([broker.topics.routingVersion]);
    const topic = await broker.topics.create(capturing("sensors", "sensors/#", "sensors/+", "+/alarm/x"));
    versions.add(broker.topics.routingVersion);
    expect([topic.partitionCount, broker.topics.captureOf("sensors/1/t")]).toEqual([12, topic]);
    await broker.topics.change(topic, { settings: { mqttFilters: ["meters/+"] } });
    expect(versions.add(broker.topics.routingVersion).size).toBe(3);

    broker = await restart(broker);
    const { topics } = broker;
    expect([topics.captureOf("sensors/1"), topics.captureOf("meters/1")?.name]).toEqual([
      undefined,
      "sensors",
    ]);
    await topics.delete(topics.find("sensors"));
    expect([topics.captureOf("meters/1"), topics.routingVersion]).toEqual([undefined, 1]);
  });

  test("may not overlap, even when two changes race", async () => {
    const { topics } = await openTestBroker();
    await topics.create(capturing("one", "a/+/c"));
    await expect(topics.create(capturing("two", "a/b/#"))).rejects.toThrow(
      /"a\/b\/#" of "two".*"a\/\+\/c".*"one"/,
    );
    const both = [await topics.create({ name: "x" }), await topics.create({ name: "y" })];
    const change = { partitions: 2, settings: { mqttFilters: ["z"] } };
    const results = await Promise.allSettled(both.map((topic) => topics.change(topic, change)));
    expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  });

  test.each([
    [[""]],
    [["a/#/b"]],
    [["a+"]],
    [["$share/g/a"]],
    [["a\n"]],
    [["a".repeat(1_025)]],
    [names(101)],
  ])("refuse bad filters (%#)", async (filters) => {
    const { topics } = await openTestBroker();
    await expect(topics.create(capturing("t", ...filters))).rejects.toMatchObject({
      code: "INVALID_SETTING",
    });
  });

  test("store nothing where there are none", async () => {
    const { topics } = await openTestBroker();
    const [plain, empty] = [await topics.create({ name: "a" }), await topics.create(capturing("b"))];
    expect(empty.definition).toBe(plain.definition);
    expect(String(plain.definition.json)).toBe(
      '{"engine":"segment","rule":"stream","runs":[[0,1,"segment"]]}',
    );
  });
});

describe("a topic that MQTT made", () => {
  async function idle(broker, clock, ms) {
    clock.pass(ms);
    await broker.runUpkeep();
  }

  test("vanishes once it is empty and idle, and returns above its old offsets", async () => {
    const clock = testClock();
    let broker = await openTestBroker(clock);
    const request = { name: "a/b", origin: { kind: "mqtt", durable: true } };
    await sendBy("mqtt", await createPartition(broker, request), "a", "b");
    await idle(broker, clock, DAY_MS - MINUTE_MS);
    await idle(broker, clock, 5 * MINUTE_MS);
    expect(partitionOf(broker, "a/b").startOffset).toBe(2);
    await idle(broker, clock, 11 * MINUTE_MS);
    await expect.poll(() => broker.topics.count).toBe(0);

    await broker.close();
    expect(await verifyDataDir({ dataDir: broker.dataDir, onProgress() {} })).toMatchObject({ problems: [] });
    broker = await restart(broker, clock);
    const offset = await sendBy("mqtt", await createPartition(broker, request), "c");
    expect(offset).toBeGreaterThanOrEqual(2);
    expect(await consume(partitionOf(await restart(broker, clock), "a/b"))).toEqual([{ offset, value: "c" }]);
  });

  test("stays if it has an override, a changed setting or someone who refers to it", async () => {
    const clock = testClock();
    const broker = await openTestBroker(clock);
    const { topics } = broker;
    new TestHolder().addTo(broker).referred.add("referred");
    for (const name of ["plain", "referred", "pinned", "set"]) await topics.create({ name, origin: DEVICE });
    await topics.change(topics.find("pinned"), { storage: "memory" });
    await topics.change(topics.find("set"), { settings: { maxMessageBytes: 1_000 } });
    await idle(broker, clock, 11 * MINUTE_MS);
    await expect.poll(() => [...topics.all()].map(({ name }) => name)).toEqual(["pinned", "referred", "set"]);
  });

  test("never takes an acknowledged publish with it", async () => {
    const clock = testClock();
    const broker = await openTestBroker(clock);
    const origin = { kind: "mqtt", durable: true };
    const partitions = await Promise.all(names(200).map((name) => createPartition(broker, { name, origin })));
    // Each is written to at one of the two times at which its holders are asked, before and after its seal.
    const asked = new Map();
    const publishes = new Map();
    const refersTo = (topic) => {
      asked.set(topic, (asked.get(topic) ?? 0) + 1);
      if (asked.get(topic) === 1 + (topic.id % 2))
        publishes.set(
          topic,
          sendBy("mqtt", broker.topics.partition(topic, 0), "a").catch(({ code }) => code),
        );
      return false;
    };
    broker.topics.addHolder({ mayHold: () => false, holdsOf: async () => [], refersTo });
    await idle(broker, clock, 11 * MINUTE_MS);
    await expect.poll(() => publishes.size).toBe(200);
    const outcomes = new Set();
    for (const partition of partitions) {
      const outcome = await publishes.get(partition.topic);
      outcomes.add(typeof outcome);
      if (outcome === "TOPIC_NOT_FOUND") expect(partition.topic.deleted).toBe(true);
      else expect(await valuesOf(partition)).toEqual(["a"]);
    }
    expect(outcomes.size).toBe(2);
  });

  test("is made again for a queue that is declared as it vanishes", async () => {
    const clock = testClock();
    const broker = await openTestBroker(clock);
    const { topics, queues } = broker;
    const request = { kind: "test", namespace: "default", data: null, creates: { durable: true } };
    await queues.declare({ ...request, name: "first" });
    const topic = await topics.create({ name: "a/b", origin: DEVICE });
    // The deletion is decided, and waits until the queue is defined.
    const { decisions } = topics.changes;
    const remove = decisions.remove.bind(decisions);
    const declared = new Promise((resolve) => {
      vi.spyOn(decisions, "remove").mockImplementationOnce(async (row) => {
        resolve(queues.declare({ ...request, name: "a/b" }));
        await vi.waitUntil(() => queues.onTopic(topic).length > 0, 30_000);
        return remove(row);
      });
    });
    await idle(broker, clock, 11 * MINUTE_MS);
    const queue = await declared;
    expect([topic.deleted, queues.topicOf(queue)?.origin]).toEqual([true, "queue"]);
  });

  test("that a stop left sealed takes a publish again", async () => {
    let broker = await openTestBroker();
    const { topic, host } = await createPartition(broker, { name: "a/b", origin: DEVICE });
    topic.definition = defineTopic({ ...topic.definition, vanishing: true });
    host.catalog.saveTopic(topic);
    broker = await restart(broker);
    const partition = partitionOf(broker, "a/b");
    await sendBy("qos0", partition, "a");
    expect([partition.topic.definition.vanishing, await valuesOf(partition)]).toEqual([false, ["a"]]);
  });

  test("gets time to return after a restart, and the others go bit by bit", async () => {
    const clock = testClock();
    let broker = await openTestBroker(clock);
    await Promise.all(names(1_000).map((name) => broker.topics.create({ name, origin: DEVICE })));
    broker = await restart(broker, clock);
    await broker.runUpkeep();
    await idle(broker, clock, 9 * MINUTE_MS);
    expect(broker.topics.count).toBe(1_000);
    await idle(broker, clock, 7 * MINUTE_MS);
    await expect.poll(() => broker.topics.count).toBeLessThan(1_000);
    expect(broker.topics.count).toBeGreaterThan(850);
    await idle(broker, clock, 60 * MINUTE_MS);
    await expect.poll(() => broker.topics.count).toBe(0);
  });
});

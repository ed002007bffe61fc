import { expect, test, vi } from "vitest";
import { numbered } from "../../../../queues/testing/queues";
import { batchesIn } from "../../../../records/batch-header";
import { recordsOf } from "../../../../records/read-records";
import { willOf } from "../../sessions/testing/nodes";
import { openRelayNode, openRelayNodes, recordOf } from "../testing/nodes";

async function batchesOf(partition) {
  const batches = await Promise.all(Array.from(batchesIn(await partition.read(0, 2 ** 24)), recordsOf));
  return batches.map((records) => records.map(({ value }) => String(value)));
}

const valuesOf = async (partition) => (await batchesOf(partition)).flat();

/** A session's space. `afterWrite` runs once a write is stored, and may hold up its answer. */
function spaceOf(stored: Map<string, Buffer>, afterWrite = async () => {}) {
  return {
    entries: new Map(stored),
    write: vi.fn(async (changes) => {
      for (const [key, value] of changes) value ? stored.set(key, value) : stored.delete(key);
      await afterWrite();
    }),
  };
}

const message = (node, packetId, value = `${packetId}`, name = "t") => ({
  packetId,
  partition: node.partitionOf(name),
  record: recordOf(value, name),
});

test("publishes of one read share a write and an append, and an id is new only after its release", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "#", 2);
  const stored = new Map();
  const space = spaceOf(stored);
  const publisher = node.relay.oncePublisher(space);
  await Promise.all([1, 2, 3, 2].map((id) => publisher.publish(message(node, id))));
  await publisher.publish(message(node, 1));
  expect(space.write).toHaveBeenCalledOnce();

  expect(await Promise.all([1, 2, 3, 4].map((id) => publisher.release(id)))).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect(stored.size).toBe(0);
  await publisher.publish(message(node, 1, "again"));
  expect(await batchesOf(node.partitionOf("t"))).toEqual([["1", "2", "3"], ["again"]]);
  expect(await subscriber.queued(4)).toEqual(["t 1", "t 2", "t 3", "t again"]);
});

test("after a crash, a resent publish is appended only if the first attempt was not", async () => {
  let node = await openRelayNode(["t"]);
  const stored = new Map();
  await node.relay.oncePublisher(spaceOf(stored)).publish(message(node, 1));
  const crashing = spaceOf(stored, () => Promise.reject(new Error("Crashed")));
  await expect(node.relay.oncePublisher(crashing).publish(message(node, 2))).rejects.toThrow("Crashed");

  node = await node.restart();
  const publisher = node.relay.oncePublisher(spaceOf(stored));
  await Promise.all([1, 2, 3].map((id) => publisher.publish(message(node, id))));
  expect(await valuesOf(node.partitionOf("t"))).toEqual(["1", "2", "3"]);
});

test("a deposed connection's attempt that comes after the resent one adds nothing", async () => {
  const node = await openRelayNode(["t"]);
  const stored = new Map();
  let proceed: () => void;
  const heldUp = spaceOf(stored, () => new Promise((resolve) => (proceed = resolve)));
  const late = node.relay.oncePublisher(heldUp).publish(message(node, 1));
  await expect.poll(() => stored.size).toBe(1);

  const successor = node.relay.oncePublisher(spaceOf(stored));
  await successor.publish(message(node, 1));
  await successor.release(1);
  proceed();
  await late;
  expect(await valuesOf(node.partitionOf("t"))).toEqual(["1"]);
});

test("a resent publish is not stored again in a capture that came since, nor after retention took it", async () => {
  const node = await openRelayNode(["t", "capture"]);
  const stored = new Map();
  await node.relay.oncePublisher(spaceOf(stored)).publish(message(node, 1));
  const second = node.relay.oncePublisher(spaceOf(stored));
  await second.publish(message(node, 1, "1", "capture"));
  await second.close();
  await node.partitionOf("t").deleteBefore(1);
  await node.relay.oncePublisher(spaceOf(stored)).publish(message(node, 1));
  expect(["t", "capture"].map((name) => node.partitionOf(name).endOffset)).toEqual([1, 0]);
});

test("a message that is too large fails alone, and frees its id", async () => {
  const node = await openRelayNode([]);
  await node.broker.topics.create({ name: "t", settings: { maxMessageBytes: 2_000 } });
  const stored = new Map();
  const publisher = node.relay.oncePublisher(spaceOf(stored));
  const sizes = [900, 900, 900, 3_000, 900];
  const outcomes = await Promise.allSettled(
    sizes.map((size, at) => publisher.publish(message(node, at + 1, "x".repeat(size)))),
  );
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual([
    undefined,
    undefined,
    undefined,
    "MESSAGE_TOO_LARGE",
    undefined,
  ]);
  expect([publisher.has(4), stored.size, node.partitionOf("t").endOffset]).toEqual([false, 4, 4]);
});

test("a will is committed once however often it is tried, and relayed at its own QoS", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "t", 2);
  const will = {
    ...willOf("gone"),
    note: undefined,
    saveNote: async (note) => Object.assign(will, { note }),
  };
  for (const _ of numbered(3))
    await node.relay.publishWill(will, node.partitionOf("t"), recordOf("gone", "t"));
  expect(await valuesOf(node.partitionOf("t"))).toEqual(["gone"]);
  expect([await subscriber.queued(1), subscriber.references[0].qos]).toEqual([["t gone"], 1]);
});

test("a will counts as published only when it is in its subscribers' queues", async () => {
  const node = await openRelayNode(["t"]);
  const { session } = await node.subscribed("c", "t", 1);
  const { topics, queues } = node.broker;
  const inbox = topics.partition(queues.topicOf(session.queue), 0);
  await node.relay.publishWill(
    { ...willOf("gone"), async saveNote() {} },
    node.partitionOf("t"),
    recordOf("gone", "t"),
  );
  expect(inbox.highWatermark).toBe(1);
});

test("publishes from another node keep their order through the loss of the leader, each once", async () => {
  const { cluster, node, stop } = await openRelayNodes();
  await node(1).broker.topics.create({ name: "t" });
  await cluster.whenWhole();
  const leader = (await cluster.leaderOf("t")).broker.nodeId;
  const entrance = node((leader % 3) + 1);
  const publisher = entrance.relay.oncePublisher();
  const published = [];
  let stopped: Promise<void> | undefined;
  for (let id = 0; id < 300; id++) {
    published.push(publisher.publish(message(entrance, id + 1, `${id}`)));
    if (id === 100) stopped = stop(leader);
    await published[id - 3];
  }
  await Promise.all([...published, stopped]);
  expect(await valuesOf((await cluster.leaderOf("t")).partition)).toEqual(numbered(300));
});

import { expect, test } from "vitest";
import { numbered } from "../../../queues/testing/queues";
import { openTestCluster } from "../../../testing/cluster";
import { connect, eventually, modelOn } from "./testing/client";

test("every node routes alike, and topology, dead letters and delays outlive each node in turn", async () => {
  const clients = new Map();
  const models = new Map();
  const cluster = await openTestCluster({
    onStart: (broker) => models.set(broker.nodeId, modelOn(broker, { sweepPauseMs: 500 })),
  });
  const join = async (id) => clients.set(id, await connect(cluster.node(id), models.get(id)));
  await Promise.all([1, 2, 3].map(join));
  const [one, two, three] = [1, 2, 3].map((id) => clients.get(id));

  const rivals = await Promise.allSettled([one.exchange("x", "direct"), two.exchange("x", "topic")]);
  expect(rivals.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  const claims = await Promise.allSettled([
    one.queue("claimed"),
    two.queue("claimed", {}, { exclusive: true }),
  ]);
  expect(claims.map(({ status }) => status)).toContain("rejected");

  await one.exchange("later", "x-delayed-message", { "x-delayed-type": "fanout" }, { durable: false });
  await two.queue("wait", { "x-message-ttl": 300, "x-dead-letter-exchange": "amq.fanout" });
  await three.queue("done");
  await one.queue("transient", {}, { durable: false });
  await Promise.all([one.bind("later", "wait"), two.bind("amq.fanout", "done")]);
  for (const client of [one, two, three]) expect(client.routed("later", "")).toEqual(["wait"]);

  await one.exchange("passing", "fanout", {}, { autoDelete: true });
  await one.queue("mine", {}, { exclusive: true });
  await one.bind("passing", "mine");
  await expect(two.count("mine")).rejects.toThrow("RESOURCE_LOCKED");

  for (const id of [1, 2, 3]) {
    const survivor = clients.get((id % 3) + 1);
    await clients.get(id).publish("later", "", numbered(100, id * 100), { headers: { "x-delay": 200 } });
    await models.get(id).close();
    await cluster.stop(id);
    await eventually(async () => {
      const texts = new Set((await survivor.peek("done")).map(({ text }) => text));
      expect([...texts].sort()).toEqual(numbered(id * 100, 100));
      await expect(survivor.session.checkExchange("passing")).rejects.toThrow("NOT_FOUND");
    });
    expect(await survivor.count("transient")).toBe(0);
    await cluster.start(id);
    await cluster.whenWhole();
    await join(id);
  }
});

test("what is not durable outlives a rolling restart, and goes with a restart of all nodes", async () => {
  const models = new Map();
  const cluster = await openTestCluster({
    size: 2,
    onStart: (broker) => models.set(broker.nodeId, modelOn(broker)),
  });
  const join = (id) => connect(cluster.node(id), models.get(id));
  const restart = async (...ids) => {
    for (const id of ids) await models.get(id).close();
    for (const id of ids) await cluster.stop(id);
    for (const id of ids) await cluster.start(id);
    await cluster.whenWhole();
    return Promise.all([1, 2].map(join));
  };
  const declare = async (client, name, durable) => {
    await client.exchange(name, "fanout", {}, { durable });
    await client.queue(name, {}, { durable });
    await Promise.all([client.bind(name, name), client.bind("amq.fanout", name)]);
  };
  const first = await join(1);
  await Promise.all([declare(first, "kept", true), declare(first, "transient", false)]);

  await restart(1);
  for (const client of await restart(2)) expect(client.routed("transient", "")).toEqual(["transient"]);

  const [one, two] = await restart(1, 2);
  for (const client of [one, two]) {
    await expect(client.session.checkExchange("transient")).rejects.toThrow("NOT_FOUND");
    await expect(client.count("transient")).rejects.toThrow("NOT_FOUND");
    await eventually(() => expect(client.routed("amq.fanout", "")).toEqual(["kept"]));
  }
  await eventually(() => expect(cluster.node(2).topics.find("transient")).toBeUndefined());
  await declare(one, "transient", false);
  await two.model.whenCurrent();
  expect(two.routed("transient", "")).toEqual(["transient"]);
});

import { expect, test, vi } from "vitest";
import { openTestCluster } from "../../../testing/cluster";
import { lasting, numbers, startTestMqtt, type TestMqtt } from "../testing/fixture";

async function startNodes() {
  const cluster = await openTestCluster();
  const nodes: TestMqtt[] = [];
  for (const broker of cluster.brokers) nodes.push(await startTestMqtt(broker));
  return { cluster, nodes };
}

test("clients of different nodes reach each other, in order, while topics are being made", async () => {
  const { nodes } = await startNodes();
  const [live, queued, publisher] = await Promise.all(nodes.map((node) => node.connect()));
  const members = await Promise.all(nodes.map((node) => node.connect()));
  await live.subscribe("t/#");
  await queued.subscribe("t/#", { qos: 1 });
  for (const member of members) await member.subscribe("$share/g/t/#");
  const sent = numbers(300);
  publisher.send(...sent.map((text, at) => publisher.publishPacket(`t/${at % 17}`, text, { qos: 1 })));
  expect(await live.payloads(sent.length)).toEqual(sent);
  expect(await queued.payloads(sent.length)).toEqual(sent);
  expect((await Promise.all(members.map((member) => member.payloads(100)))).flat().sort()).toEqual(
    sent.sort(),
  );
});

test("a client hears nothing of the loss of its queue's home, and gets no message twice", async () => {
  const { cluster, nodes } = await startNodes();
  await (await nodes[0].connect(lasting("a"))).subscribe("t", { qos: 2 });
  await cluster.whenWhole();
  const [queue] = nodes[0].broker.queues.all("session");
  const home = (await nodes[0].broker.queues.status(queue)).node;
  const [one, other] = nodes.filter(({ broker }) => broker.nodeId !== home);
  const [client, publisher] = [await one.connect(lasting("a")), await other.connect()];
  const ids: number[] = [];
  for (const qos of [1, 1, 2, 2] as const) {
    await publisher.publish("t", `${ids.length}`, { qos });
    ids.push((await client.message()).messageId);
  }
  client.send({ cmd: "pubrec", messageId: ids[2] });
  await client.next("pubrel");

  await nodes[home - 1].stop();
  await cluster.stop(home);
  client.send({ cmd: "puback", messageId: ids[0] }, { cmd: "pubcomp", messageId: ids[2] });
  await publisher.publish("t", "after", { qos: 1 });
  expect(await client.payloads(1)).toEqual(["after"]);
  client.send({ cmd: "puback", messageId: ids[1] }, { cmd: "pubrec", messageId: ids[3] });
  await client.next("pubrel");
  client.send({ cmd: "pubcomp", messageId: ids[3] });
  await expect.poll(() => one.broker.queues.status(queue)).toMatchObject({ ready: 0, unacked: 0 });
  await client.ping();
});

test("a new subscriber gets the last retained value, whichever node is still storing it", async () => {
  const { cluster, nodes } = await startNodes();
  const [one, other] = nodes;
  const retain = { qos: 1, retain: true } as const;
  const publisher = await one.connect();
  for (const topic of ["missed", "overtaken"]) await publisher.publish(topic, "old", retain);
  await cluster.whenWhole();

  // It is routed before the subscription, and stored only when somebody waits for that, or has read the old one.
  const { retained } = one.listener;
  const outbox = retained.outboxes[retained.calls.shardOf("missed")];
  let store = () => {};
  outbox.settled = new Promise((resolve) => (store = resolve));
  const published = publisher.publish("missed", "new", retain);
  await expect.poll(() => outbox.open).toBeDefined();
  const call = other.broker.cluster.call.bind(other.broker.cluster);
  vi.spyOn(other.broker.cluster, "call").mockImplementation((nodeId, method, ...rest) => {
    if (nodeId === one.broker.nodeId && method === "mqtt-retained.settle") setTimeout(store, 50);
    return call(nodeId, method, ...rest);
  });
  const subscriber = await other.connect();
  await subscriber.subscribe("missed", { qos: 1 });
  expect(await subscriber.payloads(1)).toEqual(["new"]);
  await published;

  // It is routed after the subscription, and reaches the session's queue while the old one is on its way there.
  const { page } = other.listener.retained;
  vi.spyOn(other.listener.retained, "page").mockImplementationOnce(async (...args) => {
    const read = await page(...args);
    await publisher.publish("overtaken", "new", retain);
    return read;
  });
  await subscriber.subscribe("overtaken", { qos: 1 });
  expect(await subscriber.payloads(1)).toEqual(["new"]);
  await subscriber.subscribe("missed", { qos: 1 });
  expect(await subscriber.message()).toMatchObject({ topic: "missed", retain: true });
});

import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { connectAsync } from "mqtt";
import { expect, onTestFinished, test } from "vitest";
import { kcat, kcatConsume } from "../kafka/clients/kcat";
import { bodiesOf, channelTo, nodeForFile, put, take } from "./fixtures";

const node = await nodeForFile();

/** The process is frozen meanwhile, so that no file changes. */
function copiesOnDisk(values) {
  node.pause();
  const files = readdirSync(node.dataDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
  node.resume();
  return values.map((value) => files.reduce((sum, file) => sum + file.split(value).length - 1, 0));
}

test.each([
  { storage: "kv", qos: 1 },
  { storage: "segment", qos: 0 },
  { storage: "segment", qos: 2 },
] as const)(
  "a message in by each protocol comes out by all, from one copy on $storage, with MQTT at QoS $qos",
  async ({ storage, qos }) => {
    const topic = `${storage}-${qos}`;
    const values = ["kafka", "mqtt", "amqp", "http"].map((protocol) => `${protocol}-${randomUUID()}`);
    await node.api("POST", "/topics", { name: topic, storage });
    const channel = await channelTo(node);
    await channel.assertQueue(topic);
    const device = await connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`, { protocolVersion: 5 });
    onTestFinished(() => device.endAsync(true));
    const overMqtt = [];
    device.on("message", (_, payload, { properties }) =>
      overMqtt.push([`${payload}`, properties?.userProperties?.from]),
    );
    await device.subscribeAsync(topic, { qos });

    await kcat(node, ["-P", "-t", topic, "-H", "from=kafka"], [values[0]]);
    await device.publishAsync(topic, values[1], {
      qos: qos || 1,
      properties: { userProperties: { from: "mqtt" } },
    });
    await put(channel, topic, [values[2]], { headers: { from: "amqp" } });
    await node.api("POST", `/topics/${topic}/messages`, {
      messages: [{ value: values[3], headers: [{ key: "from", value: "http" }] }],
    });
    const expected = values.map((value) => [value, value.split("-")[0]]);

    const overAmqp = await take(channel, topic, 4);
    expect(overAmqp.map(({ content, properties }) => [`${content}`, properties.headers?.from])).toEqual(
      expected,
    );
    channel.ackAll();
    await channel.close();
    await expect.poll(() => overMqtt.toSorted()).toEqual(expected.toSorted());
    const overKafka = await kcatConsume(node, topic, ["-f", "%s %h\n"]);
    expect(overKafka.map((line) => [line.split(" ")[0], /from=(\w+)/.exec(line)?.[1]])).toEqual(expected);
    const { items } = await node.api("GET", `/topics/${topic}/messages`);
    expect(
      items.map(({ value, headers }) => [value, headers.find(({ key }) => key === "from")?.value]),
    ).toEqual(expected);
    expect(copiesOnDisk(values)).toEqual([1, 1, 1, 1]);
  },
);

test("a queue on a topic with partitions begins where it is told, and leaves the data alone", async () => {
  await node.api("POST", "/topics", { name: "history", partitions: 3 });
  for (const partition of [0, 1, 2])
    await kcat(node, ["-P", "-t", "history", "-p", `${partition}`, "-z", "zstd"], [`old-${partition}`]);
  const channel = await channelTo(node);
  expect(await channel.assertQueue("history")).toMatchObject({ messageCount: 0 });
  await channel.deleteQueue("history");
  await channel.assertQueue("history", { arguments: { "x-stream-offset": "first" } });
  expect(bodiesOf(await take(channel, "history", 3)).sort()).toEqual(["old-0", "old-1", "old-2"]);
  channel.ackAll();
  await channel.purgeQueue("history");
  await channel.deleteQueue("history");
  expect(await kcatConsume(node, "history")).toHaveLength(3);
});

test("once Kafka has read a queue, an ack no longer frees its messages", async () => {
  const channel = await channelTo(node);
  await channel.assertQueue("audited");
  await put(channel, "audited", ["one", "two"]);
  expect(await kcatConsume(node, "audited")).toEqual(["one", "two"]);
  await take(channel, "audited", 2);
  channel.ackAll();
  await channel.deleteQueue("audited");
  expect(await kcatConsume(node, "audited")).toEqual(["one", "two"]);
});

import { Kafka, logLevel, Partitioners } from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { kcat, kcatConsume } from "../kafka/clients/kcat";
import {
  connect,
  numbered,
  persistent,
  QOS_LEVELS,
  startSharedNode,
  storedIn,
  topicPath,
  writeOverHttp,
} from "./fixtures";

const node = await startSharedNode();

test("Kafka and HTTP read what devices publish to a capture, keyed by MQTT topic, with properties as headers", async () => {
  await node.api("POST", "/topics", { name: "readings", mqttFilters: ["sensors/#"] });
  const { client } = await connect(node);
  const properties = { contentType: "text/plain", userProperties: { unit: "K" } };
  for (const qos of QOS_LEVELS) await client.publishAsync("sensors/42/temp", `${qos}`, { qos, properties });

  const lines = await kcatConsume(node, "readings", ["-f", "%k %s %h\n"]);
  expect(lines.map((line) => line.replace(/,mqtt\.publish-id=.*/, ""))).toEqual(
    QOS_LEVELS.map((qos) => `sensors/42/temp ${qos} mqtt.content-type=text/plain,unit=K`),
  );
  expect((await storedIn(node, "readings")).map(({ value }) => value)).toEqual(["0", "1", "2"]);
  expect((await node.request("GET", topicPath("sensors/42/temp"))).status).toBe(404);
  const stamps = await kcatConsume(node, "readings", ["-J"]);
  expect(stamps.map((line) => JSON.parse(line).tstype)).toEqual(["create", "create", "create"]);
});

test.each(QOS_LEVELS)(
  "a device gets what Kafka and HTTP write under its key at QoS %i, with headers as properties",
  async (qos) => {
    const [name, key] = [`commands${qos}`, `command${qos}/42`];
    await node.api("POST", "/topics", { name, mqttFilters: [`command${qos}/+`] });
    await writeOverHttp(node, name, [{ key, value: "too early" }]);
    const device = await (await connect(node)).subscribe("+/42", { qos });

    const headers = ["-H", "mqtt.response-topic=done/42", "-H", "by=kafka", "-X", "partitioner=murmur2"];
    await kcat(
      node,
      ["-P", "-t", name, "-K", " ", "-z", "zstd", ...headers],
      [`command${qos}/7 other`, `${key} open`],
    );
    await writeOverHttp(node, name, [{ key, value: "close", headers: [{ key: "by", value: "http" }] }]);
    expect(await device.received(2)).toEqual([`${key} open`, `${key} close`]);
    expect(device.packets).toMatchObject([
      { qos, properties: { responseTopic: "done/42", userProperties: { by: "kafka" } } },
      { qos, properties: { userProperties: { by: "http" } } },
    ]);
  },
);

test("a topic's name reaches its subscribers, and # does not drain what Kafka writes", async () => {
  await node.api("POST", "/topics", { name: "orders" });
  const named = await (await connect(node)).subscribe("orders", { qos: 1 });
  const all = await (await connect(node)).subscribe("#", { qos: 1, rh: 2 });
  await kcat(node, ["-P", "-t", "orders"], ["kafka"]);
  await writeOverHttp(node, "orders", [{ value: "http" }]);
  expect(await named.received(2)).toEqual(["orders kafka", "orders http"]);
  expect(await all.received(1)).toEqual(["orders http"]);
});

test("subscribers get a transaction once it commits, and never one that aborts", async () => {
  await node.api("POST", "/topics", { name: "payments" });
  const subscriber = await (await connect(node)).subscribe("payments", { qos: 2 });
  const producer = new Kafka({ brokers: [node.kafkaAddress], logLevel: logLevel.NOTHING }).producer({
    transactionalId: "payments",
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  onTestFinished(() => producer.disconnect());
  await producer.connect();
  for (const outcome of ["abort", "commit"]) {
    const transaction = await producer.transaction();
    await transaction.send({ topic: "payments", messages: [{ value: outcome }] });
    await transaction[outcome]();
  }
  expect(await subscriber.received(1)).toEqual(["payments commit"]);
});

test("a capture that is added later takes new publishes, and leaves subscriptions and retained messages working", async () => {
  const away = await (await connect(node, persistent("away"))).subscribe("meters/+", { qos: 2 });
  await away.client.endAsync();
  const present = await (await connect(node)).subscribe("meters/+", { qos: 0 });
  const { client } = await connect(node);
  await client.publishAsync("meters/1", "before", { qos: 2, retain: true });
  await present.received(1);

  await node.api("POST", "/topics", { name: "meters", mqttFilters: ["meters/#"] });
  for (const qos of [1, 2]) await client.publishAsync("meters/1", `after ${qos}`, { qos });
  expect((await storedIn(node, "meters")).map(({ value }) => value)).toEqual(["after 1", "after 2"]);
  expect((await storedIn(node, "meters/1")).map(({ value }) => value)).toEqual(["before"]);

  const expected = ["meters/1 after 1", "meters/1 after 2", "meters/1 before"];
  expect((await present.received(3)).sort()).toEqual(expected);
  expect((await (await connect(node, persistent("away"))).received(3)).sort()).toEqual(expected);
  const late = await (await connect(node)).subscribe("meters/#", { qos: 1 });
  expect(await late.received(1)).toEqual(["meters/1 before"]);
});

test("retention keeps what an offline session is owed, and takes it afterwards", async () => {
  await node.api("POST", "/topics", { name: "brief", storage: "kv", retentionMs: 1 });
  await node.api("POST", "/topics", { name: "unheld", storage: "kv", retentionMs: 1 });
  const startOf = async (name) => (await node.api("GET", topicPath(name))).partitions[0].startOffset;
  await (await (await connect(node, persistent("owed"))).subscribe("brief", { qos: 1 })).client.endAsync();
  for (const name of ["brief", "unheld"]) await kcat(node, ["-P", "-t", name], numbered(10));
  await expect.poll(() => startOf("unheld")).toBe(10);

  const owed = await connect(node, persistent("owed"));
  expect(await owed.received(10)).toEqual(numbered(10).map((text) => `brief ${text}`));
  await expect.poll(() => startOf("brief")).toBe(10);
});

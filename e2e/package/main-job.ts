/** What every way of installing BraidMQ must be able to do. It runs under Vitest and in plain scripts. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import amqplib from "amqplib";
import { CompressionTypes, Kafka, logLevel } from "kafkajs";
import mqtt from "mqtt";
import { eventually } from "../support/cluster";
import { headersFor } from "../support/node";

export interface Target {
  readonly httpUrl: string;
  readonly kafkaAddress: string;
  readonly mqttAddress: string;
  readonly amqpAddress: string;
  /** Of `admin`. */
  readonly password?: string;
}

export async function request({ httpUrl, password }: Target, path: string, body?: object): Promise<Response> {
  const response = await fetch(httpUrl + path, {
    method: body ? "POST" : "GET",
    headers: {
      ...headersFor(password ? { user: "admin", password } : null),
      "content-type": "application/json",
    },
    body: JSON.stringify(body),
    redirect: "error",
  });
  if (!response.ok) assert.fail(`${path} gave ${response.status}: ${await response.text()}`);
  return response;
}

export async function valuesOf(target: Target, topic: string): Promise<string[]> {
  const { items } = await (await request(target, `/api/v1/topics/${topic}/messages`)).json();
  return items.map(({ value }) => value);
}

async function checkProtocols(target: Target, topic: string): Promise<void> {
  const { kafkaAddress, mqttAddress, amqpAddress, password } = target;
  const username = password && "admin";
  const producer = new Kafka({
    brokers: [kafkaAddress],
    sasl: password ? { mechanism: "plain", username: "admin", password } : undefined,
    logLevel: logLevel.NOTHING,
  }).producer();
  const device = await mqtt.connectAsync(`mqtt://${mqttAddress}`, { username, password });
  const worker = await amqplib.connect(`amqp://${password ? `admin:${password}@` : ""}${amqpAddress}`);
  // The calls that a lost connection fails are what reports it.
  worker.on("error", () => {});
  try {
    const byMqtt = new Set<string>();
    const byAmqp = new Set<string>();
    const channel = await worker.createConfirmChannel();
    await channel.assertQueue(topic);
    await channel.consume(topic, ({ content }) => byAmqp.add(`${content}`), { noAck: true });
    await device.on("message", (_, payload) => byMqtt.add(`${payload}`)).subscribeAsync(topic, { qos: 1 });

    await producer.connect();
    await producer.send({ topic, compression: CompressionTypes.GZIP, messages: [{ value: "kafka" }] });
    await device.publishAsync(topic, "mqtt", { qos: 1 });
    channel.sendToQueue(topic, Buffer.from("amqp"));
    await channel.waitForConfirms();

    const sent = new Set(["kafka", "mqtt", "amqp"]);
    await eventually(async () =>
      assert.deepEqual([byMqtt, byAmqp, new Set(await valuesOf(target, topic))], [sent, sent, sent]),
    );
  } finally {
    await Promise.all([producer.disconnect(), device.endAsync(), worker.close()]);
  }
}

async function checkConsole(target: Target, topic: string): Promise<void> {
  const text = async (path: string): Promise<string> => (await request(target, path)).text();
  const page = await text(`/topics/${topic}`);
  const assets = new Set(page.match(/\/_next\/static\/[^"\\]+/g));
  assert.ok(assets.size > 0);
  await Promise.all([...assets, "/vendor/swagger-ui/swagger-ui-bundle.js"].map(text));
  assert.match(await text("/api/v1/openapi.json"), /"\/topics"/);
  assert.match(await text("/metrics"), /^braidmq_/m);
  assert.match(await text(`/api/v1/topics/${topic}/export?format=csv`), /,mqtt,/);
  assert.match(await text(`/api/v1/topics/${topic}/export?format=parquet`), /^PAR1.*PAR1$/s);
  const imported = await request(target, `/api/v1/topics/${topic}/import`, { value: "file" });
  assert.equal((await imported.json()).count, 1);
}

/** Messages go in by each protocol and out by the others; then the console, export and import. Returns their topic. */
export async function runMainJob(target: Target): Promise<string> {
  // A cluster that has just formed may refuse the first try.
  const topic = await eventually(async () => {
    const name = `job-${randomUUID()}`;
    await request(target, "/api/v1/topics", { name });
    return name;
  });
  await checkProtocols(target, topic);
  await checkConsole(target, topic);
  return topic;
}

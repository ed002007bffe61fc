import { once } from "node:events";
import amqp from "amqplib";
import { Kafka, logLevel } from "kafkajs";
import mqtt from "mqtt";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { batchOf } from "../../engine/protocols/kafka/testing/kafka-fixture";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { addUser, startSecureNode } from "../support/accounts";
import { headersFor } from "../support/node";

const node = await startSecureNode();
afterAll(() => node.stop());
await node.api("POST", "/topics", { name: "t" });

const userWith = (name, limits) => addUser(node, name, { allowAll: true, limits });
const setLimits = ({ user }, limits) => node.api("PATCH", `/users/${user}`, { limits });

async function overMqtt({ user, password }, options = {}) {
  const login = { username: user, password, protocolVersion: 5, reconnectPeriod: 0 };
  const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`, { ...login, ...options });
  client.on("error", () => {});
  onTestFinished(() => client.endAsync(true));
  return client;
}

async function overAmqp({ user, password }) {
  const connection = await amqp.connect({
    hostname: "127.0.0.1",
    port: node.amqpPort,
    username: user,
    password,
    heartbeat: 2,
  });
  connection.on("error", () => {});
  onTestFinished(() => connection.close());
  return connection;
}

const publishOverHttp = (login, count = 1) =>
  fetch(`${node.httpUrl}/api/v1/topics/t/messages`, {
    method: "POST",
    headers: { ...headersFor(login), "content-type": "application/json" },
    body: JSON.stringify({ messages: Array(count).fill({ value: "v" }) }),
  });

test("a user's connections count over all protocols, and a change applies to the next", async () => {
  const login = await userWith("few", { connections: 1 });
  await overMqtt(login, { clientId: "device" });
  await expect(overMqtt(login)).rejects.toMatchObject({ code: 0x97 });
  await expect(overAmqp(login)).rejects.toThrow("limit of 1 connections");
  const sasl = { mechanism: "plain", username: login.user, password: login.password };
  const kafka = new Kafka({
    brokers: [node.kafkaAddress],
    sasl,
    logLevel: logLevel.NOTHING,
    retry: { retries: 0 },
  });
  await expect(kafka.admin().connect()).rejects.toThrow();
  await overMqtt(login, { clientId: "device" });
  await setLimits(login, { connections: 2 });
  await overAmqp(login);
});

test("a user over its rate waits on every protocol, stays connected, and goes on when the rate is lifted", async () => {
  const login = await userWith("slow", { messagesPerSecond: 1 });
  const kafka = connectRawClient(node.kafkaPort);
  onTestFinished(() => kafka.socket.destroy());
  await kafka.call("SaslHandshake", { mechanism: "PLAIN" });
  await kafka.call("SaslAuthenticate", { token: Buffer.from(`\0${login.user}\0${login.password}`) });
  const produce = (count) =>
    kafka.call("Produce", {
      acks: -1,
      topics: [{ name: "t", partitions: [{ records: batchOf(Array(count).fill("v")) }] }],
    });
  expect((await produce(1000)).throttleTimeMs).toBe(30_000);

  const refused = await publishOverHttp(login);
  expect([refused.status, (await refused.json()).code]).toEqual([429, "RATE_LIMITED"]);
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(900);

  const device = await overMqtt(login, { keepalive: 2 });
  const connection = await overAmqp(login);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue("slow");
  channel.sendToQueue("slow", Buffer.from("v"));
  let pongs = 0;
  device.on("packetreceive", ({ cmd }) => cmd === "pingresp" && pongs++);
  let done = 0;
  const waiting = [produce(1), device.publishAsync("slow/a", "v", { qos: 1 }), channel.waitForConfirms()];
  for (const each of waiting) each.then(() => done++);
  expect(await once(connection, "blocked")).toEqual(["over the user's rate"]);
  // For longer than either side would wait for a sign of life.
  await expect.poll(() => pongs).toBeGreaterThanOrEqual(4);
  expect([done, device.connected]).toEqual([0, true]);

  await setLimits(login, {});
  await Promise.all(waiting);
  expect((await publishOverHttp(login)).status).toBe(200);
});

test.each([
  ["MQTT", async (login, value) => (await overMqtt(login)).publishAsync("bytes/a", value, { qos: 1 })],
  [
    "AMQP",
    async (login, value) => {
      const channel = await (await overAmqp(login)).createConfirmChannel();
      channel.publish("amq.fanout", "", value);
      await channel.waitForConfirms();
    },
  ],
  ["HTTP", (login, value) => publishOverHttp(login, value.length)],
])("what a user sends over %s counts against its bytes", async (name, send) => {
  const login = await userWith(`bytes-${name}`, { bytesPerSecond: 1 });
  await send(login, Buffer.alloc(1000));
  expect((await publishOverHttp(login)).status).toBe(429);
});

test("an import slows to its user's rate, and does not fail", async () => {
  const login = await userWith("importer", { messagesPerSecond: 400 });
  const response = await fetch(`${node.httpUrl}/api/v1/topics/t/import?format=jsonl`, {
    method: "POST",
    headers: { ...headersFor(login), "content-type": "application/x-ndjson" },
    body: '{"value":"v"}\n'.repeat(501),
  });
  expect(await response.json()).toMatchObject({ count: 501 });
});

/** A node with every listener, and a little of each kind of state that the node keeps for itself. */
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { auditAttempts } from "../../admin/accounts/audit";
import { adminOf, asUser } from "../../admin/testing/admins";
import { Metrics } from "../../metrics/metrics";
import { fill, listenOn, readyIn, subscribe } from "../../protocols/amqp/testing/node";
import { groupClient } from "../../protocols/kafka/groups/testing/group-client";
import { RestartableNode } from "../../protocols/kafka/transactions/testing/restartable-node";
import { lasting, startTestMqtt } from "../../protocols/mqtt/testing/fixture";
import { deleteIndexes } from "../../storage/testing/storage-fixture";
import { PROTOCOLS } from "../../topics/types";
import { send } from "../messages";

export const WRITTEN_AT = Date.UTC(2027, 0, 1);
/** No part of a data folder: the secret of a token, of which the node keeps only a hash. */
export const TOKEN_FILE = "sample-token";
export const HOUR_MS = 3_600_000;
export const ROUTED_ARGUMENTS = {
  "x-max-priority": 5,
  "x-dead-letter-exchange": "",
  "x-dead-letter-routing-key": "dead",
};
export const MESSAGE_PROPERTIES = { contentType: "text/plain", userProperties: { unit: "C" } };

export async function openStateNode(options = {}) {
  const kafka = await new RestartableNode().start(options);
  const { broker } = kafka;
  broker.access.options = { anonymous: PROTOCOLS, exposed: [] };
  const mqtt = await startTestMqtt(broker);
  const amqp = await listenOn(broker);
  const facts = {
    groups: kafka.listener.services.groups,
    mqtt: mqtt.listener,
    amqp: amqp.model,
    auditor: auditAttempts(broker.access),
  };
  return { broker, kafka, mqtt, amqp, admin: adminOf(broker, new Metrics(), facts) };
}

async function writeKafka({ broker, kafka }) {
  await broker.topics.create({ name: "t", storage: "kv" });
  const classic = groupClient(kafka.client, "classic");
  const member = await classic.joinClassic();
  expect(await classic.commit(2, { ...member, partition: { metadata: "note" } })).toBe(0);
  const consumer = groupClient(kafka.client, "consumer");
  const { memberEpoch } = await consumer.joinConsumer();
  expect(await consumer.commit(4, { memberId: "m", generation: memberEpoch })).toBe(0);

  const producer = await kafka.producer();
  for (const [offset, value] of ["committed", "aborted", "open"].entries()) {
    expect([await producer.send("t", value), await producer.sendOffset(offset + 1)]).toEqual([0, 0]);
    if (value !== "open") expect(await producer.finish(value === "committed")).toBe(0);
  }
}

async function writeAmqp({ broker, kafka, amqp, admin }) {
  await admin.createVhost({ name: "shop", defaultQueueType: "quorum" });
  const channel = await amqp.channel();
  for (const queue of ["acks", "dead", "delayed", "purged"]) await channel.assertQueue(queue);
  await channel.assertQueue("routed", { arguments: ROUTED_ARGUMENTS });
  await channel.assertQueue("counted", { arguments: { "x-queue-type": "quorum" } });
  await channel.assertExchange("front", "topic");
  await channel.assertExchange("back", "headers");
  await channel.assertExchange("later", "x-delayed-message", { arguments: { "x-delayed-type": "fanout" } });
  await channel.bindExchange("back", "front", "orders.#");
  await channel.bindQueue("routed", "back", "", { region: "eu" });
  await channel.bindQueue("delayed", "later", "");

  await fill(channel, "purged", "purged");
  await channel.purgeQueue("purged");
  await fill(channel, "routed", "rejected");
  channel.reject(await channel.get("routed"), false);
  await expect.poll(() => readyIn(channel, "dead")).toBe(1);
  channel.sendToQueue("routed", Buffer.from("low"), { priority: 1 });
  channel.sendToQueue("routed", Buffer.from("high"), { priority: 5, messageId: "m", headers: { n: 7 } });
  channel.publish("later", "", Buffer.from("in an hour"), { headers: { "x-delay": HOUR_MS } });
  await fill(channel, "counted", "twice");
  for (let returns = 0; returns < 2; returns++) {
    channel.reject(await channel.get("counted"), true);
    await expect.poll(() => readyIn(channel, "counted")).toBe(1);
  }

  await broker.topics.create({ name: "followed", storage: "kv" });
  await channel.assertQueue("followed");
  for (const value of ["taken", "left"]) await send(kafka.partition("followed"), value);
  channel.ack((await (await subscribe(channel, "followed")).until(2))[0]);

  await fill(channel, "acks", ..."0123456");
  const taken = await (await subscribe(channel, "acks")).until(7);
  for (const index of [5, 0, 2, 3]) channel.ack(taken[index]);
  // A count is answered after the acks before it are stored.
  for (const queue of ["acks", "followed"]) await readyIn(channel, queue);
}

async function writeMqtt({ mqtt }) {
  const reader = await mqtt.connect(lasting("reader"));
  await reader.subscribe("plant/+", { qos: 2, nl: true, rap: true }, { subscriptionIdentifier: 9 });
  await reader.subscribe("$share/crew/jobs", { qos: 1 });
  const writer = await mqtt.connect(lasting("writer"));
  await writer.publish("plant/a", "acknowledged", { qos: 1 });
  await reader.payloads(1);
  await writer.publish("plant/a", "in flight", { qos: 2 });
  await reader.message();
  await reader.disconnect();
  await writer.publish("plant/b", "queued", { qos: 1 });
  await writer.publish("status/kept", "on", { qos: 1, retain: true, properties: MESSAGE_PROPERTIES });
  for (const payload of ["on", ""]) await writer.publish("status/cleared", payload, { qos: 1, retain: true });
  writer.send(writer.publishPacket("once", "unreleased", { qos: 2, messageId: 77 }));
  await writer.next("pubrec");
  await writer.disconnect();

  const will = { topic: "wills/device", payload: "gone", qos: 1, properties: { willDelayInterval: 1800 } };
  const device = await mqtt.connect({ ...lasting("device"), will });
  await device.vanish();
}

async function writeAccounts({ broker, admin: anonymous }) {
  await broker.access.editor.putUsers([{ name: "admin", role: "admin", password: "password of admin" }]);
  const admin = asUser(anonymous, "admin");
  await admin.createUser({
    name: "ada",
    role: "viewer",
    password: "password of ada",
    limits: { connections: 3 },
  });
  const rule = { user: "ada", actions: ["write"], resource: "topic" };
  await admin.createRule({ ...rule, effect: "allow", pattern: "orders.*" });
  await admin.createRule({ ...rule, effect: "deny", pattern: "orders.secret" });
  const { secret } = await admin.createToken({ user: "ada", label: "deploys" });
  writeFileSync(join(broker.dataDir, TOKEN_FILE), secret);
}

/** Call it with the clock at `WRITTEN_AT`. */
export async function writeStateSample(dataDir: string): Promise<void> {
  const node = await openStateNode({ dataDir });
  for (const write of [writeKafka, writeAmqp, writeMqtt, writeAccounts]) await write(node);
  await node.mqtt.stop();
  await node.amqp.close();
  await node.kafka.stop();
  // The other sample has the indexes, which are most of a folder's size.
  deleteIndexes(dataDir);
  rmSync(join(dataDir, "lock"), { recursive: true });
}

import { readFileSync } from "node:fs";
import amqp from "amqplib";
import { Kafka, logLevel, Partitioners } from "kafkajs";
import mqtt from "mqtt";
import { expect, onTestFinished, test } from "vitest";
import { valuesIn } from "../../engine/protocols/kafka/testing/kafka-fixture";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { baseOffsetOf } from "../../engine/records/batch-header";
import { startNode } from "../support/node";
import { floodAmqp, floodKafka, floodMqtt, valueAt } from "./overload/floods";
import { neverRead, stallConnections } from "./overload/stalls";

/** V8 applies it to each thread, over what the engine's worker asks for. */
const HEAP_MIB = 192;
/** The heaps, the connections, what storage has yet to write, and what awaits collection. */
const MAX_RESIDENT_MIB = 1200;
const ROUNDS = 3;
/** A newcomer queues behind the stalled connections, on a machine that may be busy too. */
const PATIENCE_MS = 360_000;

const peakResidentMib = (pid) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** Real clients, none of which would come back if it were dropped. */
async function connectPolitely(node) {
  const kafka = new Kafka({
    brokers: [node.kafkaAddress],
    logLevel: logLevel.NOTHING,
    connectionTimeout: PATIENCE_MS,
    retry: { retries: 0 },
  });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  const device = await mqtt.connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`, {
    reconnectPeriod: 0,
    connectTimeout: PATIENCE_MS,
  });
  await device.subscribeAsync("polite/mqtt", { qos: 1 });
  const connection = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue("polite-amqp");

  async function sendAndReceive(value) {
    const delivered = new Promise((resolve) => device.once("message", (_, payload) => resolve(`${payload}`)));
    channel.sendToQueue("polite-amqp", Buffer.from(value));
    const [[{ baseOffset }]] = await Promise.all([
      producer.send({ topic: "polite", messages: [{ value }] }),
      device.publishAsync("polite/mqtt", value, { qos: 1 }),
      channel.waitForConfirms(),
    ]);
    expect(await delivered).toBe(value);
    expect(`${(await channel.get("polite-amqp", { noAck: true })).content}`).toBe(value);
    expect(baseOffset).toBe(value);
  }
  return {
    sendAndReceive,
    close: () => Promise.all([producer.disconnect(), device.endAsync(), connection.close()]),
  };
}

/** Its values go round, so a message lost anywhere before would put another one here. */
async function lastAcknowledgedOf(node, { topic, acknowledged }) {
  const client = connectRawClient(node.kafkaPort);
  const answer = await client.fetch(topic, acknowledged - 1);
  client.socket.destroy();
  expect(answer.errorCode).toBe(0);
  return (await valuesIn(answer))[acknowledged - 1 - baseOffsetOf(answer.records)];
}

test(
  "under floods, stalled connections and consumers that never read, a node serves on and loses nothing",
  async () => {
    const node = await startNode({
      nodeArgs: [`--max-old-space-size=${HEAP_MIB}`],
      args: ["--client-memory", "128MiB"],
    });
    onTestFinished(() => node.stop());
    const namesOf = (start) => [0, 1].map((at) => `${start}${at}`);
    const [topics, devices, queues] = ["kafka-", "flood/", "amqp-"].map(namesOf);
    for (const name of ["polite", ...topics, ...devices]) await node.api("POST", "/topics", { name });
    const setUp = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
    const channel = await setUp.createChannel();
    for (const queue of queues) await channel.assertQueue(queue);
    await setUp.close();

    const floods = [
      ...topics.map((topic) => floodKafka(node, topic)),
      ...devices.map((topic) => floodMqtt(node, topic)),
      ...queues.map((queue) => floodAmqp(node, queue)),
    ];
    await expect.poll(() => floods.every(({ acknowledged }) => acknowledged >= 10_000)).toBe(true);
    neverRead(node, 100, { topic: topics[0], filter: "flood/#", queue: queues[0] });
    await stallConnections(node, 5000);

    const polite = await connectPolitely(node);
    for (let round = 0; round < ROUNDS; round++) await polite.sendAndReceive(`${round}`);
    expect((await node.api("GET", "/topics/polite")).name).toBe("polite");
    await polite.close();
    await expect.poll(() => node.output).toContain("short of --client-memory");
    expect(peakResidentMib(node.pid)).toBeLessThan(MAX_RESIDENT_MIB);
    expect(node.output).not.toContain("internal error");

    await node.kill();
    await node.restart();
    for (const flood of floods)
      expect(await lastAcknowledgedOf(node, flood), flood.topic).toBe(valueAt(flood.acknowledged - 1));
  },
  PATIENCE_MS,
);

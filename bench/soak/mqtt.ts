/** Publishers and subscribers with persistent sessions, which move to the next node when theirs goes. */
import { setTimeout as sleep } from "node:timers/promises";
import mqtt, { type IClientOptions, type MqttClient } from "mqtt";
import { messageOf } from "../../engine/common/errors";
import { kafkaReaders } from "./kafka";
import type { Guarantee, Stream } from "./ledger";
import { paced, payloadOf, type Run } from "./run";
import { RETENTION_MS } from "./topics";

const ROUND_MS = 500;
const PER_SECOND = 12;
const NAP_MS = 20_000;
const SESSION_CHURN_MS = 2_000;
const SUBSCRIBERS = ["subscriber-1", "subscriber-2", "napper"];

async function connect(run: Run, clientId: string): Promise<MqttClient> {
  const { nodes } = run.cluster;
  const first = nodes.indexOf(run.nextNode());
  const client = mqtt.connect({
    servers: [...nodes.slice(first), ...nodes.slice(0, first)].map(({ mqttPort }) => ({
      host: "127.0.0.1",
      port: mqttPort,
    })),
    clientId,
    protocolVersion: 5,
    clean: false,
    properties: { sessionExpiryInterval: 3_600 },
    reconnectPeriod: 500,
    reconnectOnConnackError: true,
    resubscribe: false,
  });
  client.on("error", (error) => run.log(`MQTT ${clientId}: ${messageOf(error)}`));
  await new Promise((resolve) => client.once("connect", resolve));
  client.on("connect", ({ sessionPresent }) => {
    if (!sessionPresent) run.ledger.fail(`MQTT: ${clientId} lost its session`);
  });
  return client;
}

async function subscribe(run: Run, name: string): Promise<MqttClient> {
  const client = await connect(run, name);
  client.on("message", (_topic, payload) => run.ledger.read(name, payload.toString("latin1", 0, 80)));
  await client.subscribeAsync(["soak/own/#", "soak/captured/#"], { qos: 2 });
  return client;
}

function startPublisher(run: Run, client: MqttClient, topic: string, qos: 1 | 2, stream: Stream): void {
  const due = paced(PER_SECOND);
  const publish = async (): Promise<void> => {
    const number = stream.send();
    // MQTT.js gives up on what it had kept aside while resending, if the connection breaks again.
    await client.publishAsync(topic, payloadOf(stream, number), { qos }).then(
      () => stream.answer(number, "acked"),
      () => stream.answer(number, "unknown"),
    );
  };
  run.repeat(stream.name, ROUND_MS, () => Promise.all(Array.from(due(), publish)));
}

/** A session with a will, a retained message and a growing queue, which is left to expire. */
async function abandonSession(run: Run, number: number): Promise<void> {
  const topic = `soak/passing/${number}`;
  await run.patiently("session churn", async ({ mqttPort }) => {
    const options: IClientOptions = {
      clientId: `passing-${number}`,
      protocolVersion: 5,
      clean: false,
      properties: { sessionExpiryInterval: 5 },
      will: { topic, payload: Buffer.alloc(0), qos: 1, retain: true },
      reconnectPeriod: 0,
    };
    const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${mqttPort}`, options, false);
    const closed = new Promise<never>((_, reject) => {
      client.on("error", reject).on("close", () => reject(new Error("The connection closed")));
    });
    try {
      await Promise.race([closed, client.subscribeAsync([topic, "soak/own/1"], { qos: 1 })]);
      await Promise.race([closed, client.publishAsync(topic, "here", { qos: 1, retain: true })]);
    } finally {
      client.end(true);
    }
  });
  run.count("sessions churned");
}

export async function startMqtt(run: Run): Promise<void> {
  const kept = { storage: "kv", partitions: 1, retentionMs: RETENTION_MS };
  await run.call("POST", "/topics", { name: "passing", mqttFilters: ["soak/passing/#"], ...kept }, 409);
  const subscribers = await Promise.all(SUBSCRIBERS.map((name) => subscribe(run, name)));

  for (const qos of [1, 2] as const) {
    await run.call("POST", "/topics", { name: `soak/own/${qos}`, ...kept }, 409);
    const client = await connect(run, `publisher-${qos}`);
    const guarantee: Guarantee = qos === 2 ? "once" : "ordered";
    const readers = Object.fromEntries(SUBSCRIBERS.map((name) => [name, guarantee]));
    const own = run.ledger.stream(`mqtt-qos${qos}/own`, readers);
    const captured = run.ledger.stream(`mqtt-qos${qos}/captured`, { ...readers, ...kafkaReaders(guarantee) });
    startPublisher(run, client, `soak/own/${qos}`, qos, own);
    startPublisher(run, client, `soak/captured/${qos}`, qos, captured);
  }

  // Its link breaks in mid-flight, and it comes back to a backlog.
  const napper = subscribers.at(-1) as MqttClient;
  run.repeat("MQTT naps", 3 * NAP_MS, async () => {
    napper.options.reconnectPeriod = NAP_MS;
    napper.stream.destroy();
    await sleep(NAP_MS / 2);
    napper.options.reconnectPeriod = 500;
  });

  let sessions = 0;
  run.repeat("session churn", SESSION_CHURN_MS, () => abandonSession(run, sessions++));
}

/** Clients that stop halfway, and consumers that never read. */
import { once } from "node:events";
import type { Socket } from "node:net";
import { generate } from "mqtt-packet";
import { method, publish } from "../../../engine/protocols/amqp/testing/raw-client";
import { encodeRequest } from "../../../engine/protocols/kafka/testing/raw-client";
import type { RunningNode } from "../../support/node";
import { AMQP_OPENING, dial, mqttOpening } from "./dial";

const BODY = Buffer.alloc(1024 * 1024);
/** Of each unfinished message: 1.1 GiB in all. */
const SENT_BYTES = 400 * 1024;
const AT_ONCE = 250;

const startOf = (message: Buffer): Buffer => message.subarray(0, SENT_BYTES);
const KAFKA_START = startOf(
  encodeRequest("Produce", { topics: [{ name: "t", partitions: [{ records: BODY }] }] }),
);
const MQTT_START = startOf(generate({ cmd: "publish", topic: "t", payload: BODY }));
const AMQP_START = startOf(publish(1, { routingKey: "t" }, BODY));

/** Three in five stop in a large message, one in its HTTP headers, and one says nothing. */
export async function stallConnections(node: RunningNode, count: number): Promise<void> {
  const ports = [node.kafkaPort, node.mqttPort, node.amqpPort];
  const kinds = [
    () => dial(node.kafkaPort, KAFKA_START),
    (at: number) => dial(node.mqttPort, mqttOpening(`stalled-${at}`), MQTT_START),
    () => dial(node.amqpPort, AMQP_OPENING, AMQP_START),
    () => dial(node.httpPort, Buffer.from("GET /api/v1/topics HTTP/1.1\r\nhost: 127.")),
    (at: number) => dial(ports[at % ports.length]),
  ];
  for (let first = 0; first < count; first += AT_ONCE) {
    const sockets = Array.from({ length: AT_ONCE }, (_, at) => kinds[at % kinds.length](first + at));
    await Promise.all(sockets.map((socket) => once(socket, "connect").catch(() => {})));
  }
}

/** `count` of each protocol. */
export function neverRead(
  node: RunningNode,
  count: number,
  from: { topic: string; filter: string; queue: string },
): Socket[] {
  const partitions = [{ fetchOffset: 0, maxBytes: 2 ** 24 }];
  const fetch = encodeRequest("Fetch", { minBytes: 1, topics: [{ name: from.topic, partitions }] });
  const subscribe = generate({
    cmd: "subscribe",
    messageId: 1,
    subscriptions: [{ topic: from.filter, qos: 0 }],
  });
  return Array.from({ length: count }, (_, at) => [
    dial(node.kafkaPort, ...Array(20).fill(fetch)),
    dial(node.mqttPort, mqttOpening(`deaf-${at}`), subscribe),
    dial(node.amqpPort, AMQP_OPENING, method(1, "basic.consume", { queue: from.queue })),
  ]).flat();
}

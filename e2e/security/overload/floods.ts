/** Publishers that never wait for an acknowledgement. Each sends one lot again and again, far faster than a node takes it. */
import type { Socket } from "node:net";
import { generate } from "mqtt-packet";
import { method, publish, RawClient } from "../../../engine/protocols/amqp/testing/raw-client";
import { batchOf } from "../../../engine/protocols/kafka/testing/kafka-fixture";
import { encodeRequest } from "../../../engine/protocols/kafka/testing/raw-client";
import { FrameReader } from "../../../engine/protocols/socket/frame-reader";
import type { RunningNode } from "../../support/node";
import { AMQP_OPENING, dial, mqttOpening } from "./dial";

const LOT = 997;
/** A CONNACK and a PUBACK of MQTT 3.1.1. */
const MQTT_ANSWER_BYTES = 4;

/** Of the message that a flood sends after `count` others. */
export const valueAt = (count: number): string => `${count % LOT}`.padEnd(200);

export interface Flood {
  readonly topic: string;
  /** So many of its first messages. */
  acknowledged: number;
}

function pour(socket: Socket, encode: (value: string, at: number) => Buffer): void {
  const lot = Buffer.concat(Array.from({ length: LOT }, (_, at) => encode(valueAt(at), at)));
  const send = (): void => void socket.write(lot, (error) => error || setImmediate(send));
  send();
}

export function floodKafka({ kafkaPort }: RunningNode, topic: string): Flood {
  const flood = { topic, acknowledged: 0 };
  // After the size, correlation id, topic count, name, partition count and index.
  const errorCodeAt = 22 + topic.length;
  const answers = new FrameReader({
    frameSize: (bytes, at, end) => (end - at < 4 ? 0 : 4 + bytes.readInt32BE(at)),
    onFrame: (bytes, start) => bytes.readInt16BE(start + errorCodeAt) === 0 && ++flood.acknowledged > 0,
  });
  pour(
    dial(kafkaPort).on("data", (chunk) => answers.push(chunk, chunk.length)),
    (value) =>
      encodeRequest(
        "Produce",
        { acks: -1, topics: [{ name: topic, partitions: [{ records: batchOf([value]) }] }] },
        3,
      ),
  );
  return flood;
}

export function floodMqtt({ mqttPort }: RunningNode, topic: string): Flood {
  const flood = { topic, acknowledged: 0 };
  const socket = dial(mqttPort, mqttOpening(topic)).on("data", () => {
    flood.acknowledged = Math.floor(socket.bytesRead / MQTT_ANSWER_BYTES) - 1;
  });
  pour(socket, (payload, at) => generate({ cmd: "publish", topic, qos: 1, messageId: 1 + at, payload }));
  return flood;
}

export function floodAmqp({ amqpPort }: RunningNode, topic: string): Flood {
  const flood = { topic, acknowledged: 0 };
  const socket = dial(amqpPort, AMQP_OPENING, method(1, "confirm.select"));
  const { received } = new RawClient(socket);
  socket.on("data", () => {
    for (const { name, deliveryTag } of received.splice(0)) {
      if (name === "basic.nack") socket.destroy();
      if (name === "basic.ack" && !socket.destroyed) flood.acknowledged = deliveryTag;
    }
  });
  pour(socket, (value) => publish(1, { routingKey: topic }, value));
  return flood;
}

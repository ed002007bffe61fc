/**
 * The entries of the internal table `mqtt-retained`. The key is the MQTT topic. The value, big-endian:
 *
 *   uint8 version (1), uint8 QoS, uint48 timestamp, uint48 time of expiry (0: never),
 *   uint32 length of the properties, properties, payload
 */
import { BrokerError } from "../../../common/errors";
import type { QoS } from "../subscriptions/types";
import type { RetainedMessage } from "./types";

export const TABLE = { name: "mqtt-retained", shardCount: 12 } as const;

const VERSION = 1;
const HEAD_BYTES = 18;

/** Null deletes. */
export function encodeRetained(message: RetainedMessage): Buffer | null {
  const { payload, properties, expiresAt } = message;
  if (payload.length === 0) return null;
  const value = Buffer.allocUnsafe(HEAD_BYTES + properties.length + payload.length);
  value[0] = VERSION;
  value[1] = message.qos;
  value.writeUIntBE(message.timestamp, 2, 6);
  value.writeUIntBE(expiresAt === Infinity ? 0 : expiresAt, 8, 6);
  value.writeUInt32BE(properties.length, 14);
  value.set(properties, HEAD_BYTES);
  value.set(payload, HEAD_BYTES + properties.length);
  return value;
}

export function expiryOf(value: Buffer): number {
  if (value[0] !== VERSION)
    throw new BrokerError("DATA_DAMAGED", `A retained message has format ${value[0]}, of a later release`);
  return value.readUIntBE(8, 6) || Infinity;
}

export function decodeRetained(topic: string, value: Buffer): RetainedMessage {
  const payloadStart = HEAD_BYTES + value.readUInt32BE(14);
  return {
    topic,
    payload: value.subarray(payloadStart),
    qos: value[1] as QoS,
    properties: value.subarray(HEAD_BYTES, payloadStart),
    timestamp: value.readUIntBE(2, 6),
    expiresAt: expiryOf(value),
  };
}

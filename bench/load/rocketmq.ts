/**
 * RocketMQ's remoting protocol, with the binary header:
 *
 *   int32 length, int8 header format, int24 header length, header, body
 *   header: int16 code, int8 language, int16 version, int32 id, int32 flags, sized remark, sized fields
 */
import { type BatchShape, randomValues, refreshed } from "./payload";
import type { Sender } from "./senders";
import { fields, int8, int16, int32, sized, string16 } from "./wire";

const SEND_BATCH = 320;
const BINARY_HEADER = 1;
const TEMPLATE_TOPIC = "TBW102";
const CODE_AT = 4;
const REMARK_AT = 17;

function command(code: number, values: Record<string, string | number | boolean>, body: Buffer[]): Buffer {
  const named = Object.entries(values).map(([key, value]) =>
    fields(string16(key), sized(Buffer.from(String(value)))),
  );
  const header = sized(int16(code), int8(0), int16(0), int32(0), int32(0), sized(), sized(...named));
  header[0] = BINARY_HEADER;
  return sized(header, ...body);
}

/** A flush that timed out has a code of its own, so success means synced. */
function requireSuccess(bytes: Buffer, start: number, end: number): void {
  if (bytes[start] === BINARY_HEADER && bytes.readInt16BE(start + CODE_AT) === 0) return;
  const remark = bytes.toString("latin1", start + REMARK_AT + 4, end);
  throw new Error(`RocketMQ answered with code ${bytes.readInt16BE(start + CODE_AT)}: ${remark}`);
}

/** int32 size with itself, magic, checksum and flags (all 0), the sized value, and no properties. */
function message(value: Buffer): Buffer {
  const rest = fields(int32(0), int32(0), int32(0), sized(value), string16(""));
  return fields(int32(4 + rest.length), rest);
}

/** The first request makes the topic, with one queue. Keep one in flight: several may be answered out of order. */
export function rocketSender(topic: string, shape: BatchShape): Sender {
  const body = randomValues(shape).map(message);
  // The protocol's own names: group, topic, template, its queues, queue, two flags around the time,
  // properties, retries, unit mode and batch.
  const route = { a: "bench", b: topic, c: TEMPLATE_TOPIC, d: 1, e: 0, f: 0 };
  const options = { h: 0, i: "WAIT\u0001true\u0002", j: 0, k: false, m: true };
  return {
    valueBytes: shape.valueBytes,
    next: refreshed((timestamp) => command(SEND_BATCH, { ...route, g: timestamp, ...options }, body)),
    acknowledged(bytes, start, end) {
      requireSuccess(bytes, start, end);
      return shape.records;
    },
  };
}

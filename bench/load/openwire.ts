/**
 * A producer in OpenWire 12, ActiveMQ's own protocol, in the loose encoding and with no value cache.
 * A command is its length, type, id and whether it wants a response. A nullable field follows a boolean.
 */
import { randomBytes, randomUUID } from "node:crypto";
import { writeInt64 } from "../../engine/records/batch-header";
import { refreshed } from "./payload";
import type { Sender } from "./senders";
import { fields, int8, int32, int64, sized, string16 } from "./wire";

const TYPE = {
  wireFormatInfo: 1,
  connectionInfo: 3,
  sessionInfo: 4,
  producerInfo: 6,
  connectionError: 16,
  bytesMessage: 24,
  response: 30,
  exceptionResponse: 31,
  queue: 100,
  messageId: 110,
  connectionId: 120,
  sessionId: 121,
  producerId: 123,
} as const;

const VERSION = 12;
const BOOLEAN_PROPERTY = 1;
const DEFAULT_PRIORITY = 4;
const [YES, NO] = [int8(1), int8(0)];

/** Fields that are null, false or 0, by their size. */
const unset = (sizeBytes: number): Buffer => Buffer.alloc(sizeBytes);
const text = (value: string): Buffer => fields(YES, string16(value));
const object = (type: number, ...body: Buffer[]): Buffer => fields(YES, int8(type), ...body);
const command = (type: number, wantsResponse: Buffer, ...body: Buffer[]): Buffer =>
  sized(int8(type), int32(0), wantsResponse, ...body);

function greeting(connection: Buffer, producerId: Buffer, queue: Buffer): Buffer {
  const properties = sized(int32(1), string16("TcpNoDelayEnabled"), int8(BOOLEAN_PROPERTY), YES);
  return fields(
    sized(int8(TYPE.wireFormatInfo), Buffer.from("ActiveMQ"), int32(VERSION), YES, properties),
    command(TYPE.connectionInfo, NO, object(TYPE.connectionId, connection), connection, unset(9)),
    command(TYPE.sessionInfo, NO, object(TYPE.sessionId, connection, int64(1))),
    command(TYPE.producerInfo, NO, producerId, queue, unset(6)),
  );
}

/** Persistent messages to a queue, each answered once it is stored. Make one for each connection. */
export function openWireSender(queueName: string, valueBytes: number): Sender {
  const connection = text(`ID:${randomUUID()}`);
  const producerId = object(TYPE.producerId, connection, int64(1), int64(1));
  const queue = object(TYPE.queue, text(queueName));
  const beforeSequence = fields(producerId, queue, unset(2), object(TYPE.messageId, unset(1), producerId));
  const sequenceAt = command(TYPE.bytesMessage, YES, beforeSequence).length;
  const content = fields(YES, sized(randomBytes(valueBytes)));
  const persistent = YES;
  const template = refreshed((timestamp) =>
    command(
      TYPE.bytesMessage,
      YES,
      fields(beforeSequence, unset(23), persistent, unset(8), int8(DEFAULT_PRIORITY), unset(1)),
      fields(int64(timestamp), unset(1), content, unset(38)),
    ),
  );
  let sequence = 0;
  return {
    valueBytes,
    greeting: greeting(connection, producerId, queue),
    next() {
      // The broker drops a message whose id it has seen.
      const request = Buffer.from(template());
      writeInt64(request, sequenceAt, ++sequence);
      return request;
    },
    acknowledged(bytes, start, end) {
      const type = bytes[start];
      if (type === TYPE.exceptionResponse || type === TYPE.connectionError) {
        throw new Error(`ActiveMQ refused: ${bytes.toString("latin1", start, end).replace(/[^ -~]+/g, " ")}`);
      }
      return type === TYPE.response ? 1 : 0;
    },
  };
}

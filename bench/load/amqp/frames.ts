/** The AMQP 0-9-1 frames that the loads send. Not for hot loops. */
import { type Login, plainToken } from "../logins";
import { fields, int8, int16, int32, int64, sized } from "../wire";

export const METHOD_FRAME = 1;
const HEADER_FRAME = 2;
export const BODY_FRAME = 3;
/** Type, channel and size. The payload and one end byte follow. */
export const FRAME_HEADER_BYTES = 7;

const BASIC = 60;
const methodId = (classId: number, id: number): number => (classId << 16) | id;
export const CONNECTION_CLOSE = methodId(10, 50);
export const CHANNEL_CLOSE = methodId(20, 40);
export const BASIC_DELIVER = methodId(BASIC, 60);
export const BASIC_ACK = methodId(BASIC, 80);

const CHANNEL = 1;
const FRAME_MAX_BYTES = 131_072;
const MAX_BODY_FRAME_BYTES = FRAME_MAX_BYTES - FRAME_HEADER_BYTES - 1;
const PERSISTENT = 2;
const HAS_DELIVERY_MODE = 0x1000;
const HAS_PRIORITY = 0x0800;
const EMPTY_TABLE = sized();

const string8 = (text: string): Buffer => fields(int8(Buffer.byteLength(text)), Buffer.from(text));

const frame = (type: number, channel: number, ...payload: Buffer[]): Buffer =>
  fields(int8(type), int16(channel), sized(...payload), Buffer.of(0xce));

const method = (channel: number, id: number, ...args: Buffer[]): Buffer =>
  frame(METHOD_FRAME, channel, int32(id), ...args);

/** Bytes to send, and the method that answers them. */
export interface Request {
  readonly bytes: Buffer;
  readonly answer: number;
}

const call = (classId: number, id: number, ...args: Buffer[]): Request => ({
  bytes: method(CHANNEL, methodId(classId, id), ...args),
  answer: methodId(classId, id + 1),
});

const GUEST: Login = { user: "guest", password: "guest" };

/** Logs in with no heartbeats, and opens one channel. */
export const handshake = (login = GUEST): readonly Request[] => [
  { bytes: Buffer.from("AMQP\0\0\x09\x01"), answer: methodId(10, 10) },
  {
    bytes: method(
      0,
      methodId(10, 11),
      EMPTY_TABLE,
      string8("PLAIN"),
      sized(plainToken(login)),
      string8("en_US"),
    ),
    answer: methodId(10, 30),
  },
  {
    bytes: fields(
      method(0, methodId(10, 31), int16(CHANNEL), int32(FRAME_MAX_BYTES), int16(0)),
      method(0, methodId(10, 40), string8("/"), string8(""), int8(0)),
    ),
    answer: methodId(10, 41),
  },
  call(20, 10, string8("")),
];

export const CONFIRM_SELECT = call(85, 10, int8(0));

export const qos = (prefetch: number): Request => call(BASIC, 10, int32(0), int16(prefetch), int8(0));

export const consume = (queue: string): Request =>
  call(BASIC, 20, int16(0), string8(queue), string8("c"), int8(0), EMPTY_TABLE);

export const ackFrame = (multiple: boolean): Buffer => method(CHANNEL, BASIC_ACK, int64(0), int8(+multiple));
/** Of the low half of the delivery tag in such a frame. No load gets to the high half. */
export const ACK_TAG_AT = FRAME_HEADER_BYTES + 8;

export interface Route {
  readonly exchange: string;
  readonly routingKey: string;
  readonly priority?: number;
}

/** A persistent message in three frames, or more if its body needs them. */
export function publishFrames({ exchange, routingKey, priority }: Route, body: Buffer): Buffer {
  const properties =
    priority === undefined
      ? [int16(HAS_DELIVERY_MODE), int8(PERSISTENT)]
      : [int16(HAS_DELIVERY_MODE | HAS_PRIORITY), int8(PERSISTENT), int8(priority)];
  return fields(
    method(CHANNEL, methodId(BASIC, 40), int16(0), string8(exchange), string8(routingKey), int8(0)),
    frame(HEADER_FRAME, CHANNEL, int16(BASIC), int16(0), int64(body.length), ...properties),
    ...Array.from({ length: Math.ceil(body.length / MAX_BODY_FRAME_BYTES) }, (_, part) =>
      frame(
        BODY_FRAME,
        CHANNEL,
        body.subarray(part * MAX_BODY_FRAME_BYTES).subarray(0, MAX_BODY_FRAME_BYTES),
      ),
    ),
  );
}

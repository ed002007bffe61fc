/** A client that sends whatever frames it is told to. */
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { type FieldTable, textField } from "../wire/field-table";
import { FRAME, FRAME_END, PROTOCOL_HEADER } from "../wire/frames";
import { decodeMethod, encodeMethod, type Fields, type MethodName } from "../wire/methods";
import { METHODS } from "../wire/schema";

const EMPTY = { bit: false, shortstr: "", longstr: Buffer.alloc(0), table: new Map() };
const NO_PROPERTIES = Buffer.alloc(2);

export function frame(type: number, channel: number, payload: Buffer) {
  const head = Buffer.alloc(7);
  head.writeUInt32BE(payload.length, head.writeUInt16BE(channel, head.writeUInt8(type)));
  return Buffer.concat([head, payload, Buffer.of(FRAME_END)]);
}

/** Fields that are not given are empty. */
export function method<Name extends MethodName>(
  channel: number,
  name: Name,
  fields: Partial<Fields<Name>> = {},
) {
  const empty = Object.entries(METHODS[name][2]).map(([field, domain]) => [field, EMPTY[domain] ?? 0]);
  return encodeMethod(channel, name, { ...Object.fromEntries(empty), ...fields });
}

export function contentHeader(channel: number, bodyBytes: number, properties: Buffer = NO_PROPERTIES) {
  const head = Buffer.alloc(12);
  head.writeUInt16BE(60);
  head.writeBigUInt64BE(BigInt(bodyBytes), 4);
  return frame(FRAME.header, channel, Buffer.concat([head, properties]));
}

export function publish(
  channel: number,
  fields: Partial<Fields<"basic.publish">>,
  body: string | Buffer,
  properties?: Buffer,
) {
  const bytes = Buffer.from(body);
  const frames = [method(channel, "basic.publish", fields), contentHeader(channel, bytes.length, properties)];
  for (let at = 0; at < bytes.length; at += 100_000)
    frames.push(frame(FRAME.body, channel, bytes.subarray(at, at + 100_000)));
  return Buffer.concat(frames);
}

export function capabilities(...names: string[]): FieldTable {
  const value: FieldTable = new Map(names.map((name) => [name, { type: "bool", value: true }]));
  return new Map([
    ["product", textField("raw")],
    ["capabilities", { type: "table", value }],
  ]);
}

export class RawClient {
  /** Methods, with `channel`; and frames named `header`, `body` and `heartbeat`, with `payload`. */
  readonly received = [];
  readonly closed: Promise<void>;
  isClosed = false;
  unparsed = Buffer.alloc(0);
  private onChange = () => {};

  constructor(readonly socket: Socket) {
    socket.on("error", () => {});
    socket.on("data", (chunk: Buffer) => this.parse(chunk));
    this.closed = new Promise((resolve) =>
      socket.on("close", () => {
        this.isClosed = true;
        this.onChange();
        resolve();
      }),
    );
  }

  static async dial(port: number) {
    const socket = connect({ host: "127.0.0.1", port, noDelay: true });
    onTestFinished(() => void socket.destroy());
    await once(socket, "connect");
    return new RawClient(socket);
  }

  /** Up to `connection.start`. */
  static async greet(port: number) {
    const client = await RawClient.dial(port);
    client.send(PROTOCOL_HEADER);
    return client;
  }

  /** With channel 1 open. */
  static async open(port: number, { can = [] as string[], ...tuning } = {}) {
    const client = await RawClient.greet(port);
    client.send(...RawClient.handshake(can, tuning), method(1, "channel.open"));
    for (const name of ["connection.start", "connection.tune", "connection.open-ok", "channel.open-ok"]) {
      await client.expect(name);
    }
    return client;
  }

  static handshake(can: string[] = [], tuning: Partial<Fields<"connection.tune-ok">> = {}) {
    const response = Buffer.from("\0guest\0guest");
    return [
      method(0, "connection.start-ok", {
        mechanism: "PLAIN",
        response,
        clientProperties: capabilities(...can),
      }),
      method(0, "connection.tune-ok", { channelMax: 2047, frameMax: 131_072, ...tuning }),
      method(0, "connection.open", { virtualHost: "/" }),
    ];
  }

  /** In one write. */
  send(...frames: Buffer[]) {
    this.socket.write(Buffer.concat(frames));
  }

  async next() {
    while (this.received.length === 0) {
      if (this.isClosed) throw new Error("The connection closed");
      await new Promise<void>((resolve) => {
        this.onChange = resolve;
      });
    }
    return this.received.shift();
  }

  async expect(name: string, fields: object = {}) {
    const next = await this.next();
    expect(next).toMatchObject({ name, ...fields });
    return next;
  }

  /** Sends a method on channel 1, and expects its `-ok` next. */
  call<Name extends MethodName>(name: Name, fields: Partial<Fields<Name>> = {}, channel = 1) {
    this.send(method(channel, name, fields));
    return this.expect(`${name}-ok`, { channel });
  }

  /** The header and the body frames that follow a method. */
  async content() {
    const { payload } = await this.expect("header");
    const frames: Buffer[] = [];
    for (let left = Number(payload.readBigUInt64BE(4)); left > 0; left -= frames.at(-1).length) {
      frames.push((await this.expect("body")).payload);
    }
    return { properties: payload.subarray(12), frames, body: Buffer.concat(frames).toString() };
  }

  private parse(chunk: Buffer) {
    let bytes = Buffer.concat([this.unparsed, chunk]);
    while (bytes.length >= 8 && bytes.length >= bytes.readUInt32BE(3) + 8) {
      const payload = bytes.subarray(7, 7 + bytes.readUInt32BE(3));
      const channel = bytes.readUInt16BE(1);
      const name = Object.keys(FRAME).find((each) => FRAME[each] === bytes[0]);
      if (bytes[7 + payload.length] !== FRAME_END) throw new Error("The broker sent a frame with no end");
      this.received.push({
        channel,
        ...(name === "method" ? decodeMethod(payload, 0, payload.length) : { name, payload }),
      });
      bytes = bytes.subarray(8 + payload.length);
    }
    this.unparsed = bytes;
    this.onChange();
  }
}

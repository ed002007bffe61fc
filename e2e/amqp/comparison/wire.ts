/** A connection that sends whatever it is told to. Methods go through amqplib's codec, not the broker's own. */
import { createRequire } from "node:module";
import { connect } from "node:net";
import { fields, int8, int16, sized } from "../../../bench/load/wire";

const require = createRequire(import.meta.url);
/** The package does not export this file. */
export const codec = require(require.resolve("amqplib").replace("channel_api.js", "lib/defs.js"));

export const [METHOD, HEADER, BODY, HEARTBEAT] = [1, 2, 3, 8];
const PROTOCOL_HEADER = Buffer.from("AMQP\0\0\x09\x01");
const WAIT_LIMIT_MS = 30_000;

export const frame = (type, channel, payload = fields()) =>
  fields(int8(type), int16(channel), sized(payload), Buffer.of(0xce));
export const methodFrame = (channel, name, args = {}) => codec.encodeMethod(codec[name], channel, args);
export const headerFrame = (channel, sizeBytes, properties = {}) =>
  codec.encodeProperties(codec.BasicProperties, channel, sizeBytes, properties);

const CARRIES_CONTENT = new Set(["BasicDeliver", "BasicGetOk", "BasicReturn"]);

export class Wire {
  /** Whole methods that nobody has taken, oldest first: `{ channel, name, args, header?, bodies? }`. */
  inbox = [];
  /** Bytes that are no whole frame. */
  rest = Buffer.alloc(0);
  heartbeats = 0;
  isClosed = false;
  #socket;
  #incomplete = new Map();
  #waiters = new Set();

  constructor(port) {
    this.#socket = connect({ port, host: "127.0.0.1", noDelay: true })
      .on("data", (bytes) => this.#onData(bytes))
      // A broker that closes with input unread resets the connection.
      .on("error", () => {})
      .on("close", () => {
        this.isClosed = true;
        this.#wake();
      });
  }

  write(...parts) {
    this.#socket.write(fields(...parts));
  }

  send(channel, name, args) {
    this.write(methodFrame(channel, name, args));
  }

  destroy() {
    this.#socket.destroy();
  }

  /** Resolves with the first truthy value of `check`, which runs after each read. */
  until(check) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("The broker sent nothing more")), WAIT_LIMIT_MS);
      const waiter = () => {
        const value = check();
        if (!value) return;
        clearTimeout(timer);
        this.#waiters.delete(waiter);
        resolve(value);
      };
      this.#waiters.add(waiter);
      waiter();
    });
  }

  remove(matches) {
    const index = this.inbox.findIndex(matches);
    return index < 0 ? undefined : this.inbox.splice(index, 1)[0];
  }

  /** The first method that matches, or the end of the connection. */
  next(matches = () => true) {
    return this.until(() => this.remove(matches) ?? (this.isClosed && { name: "SocketClosed", args: {} }));
  }

  #wake() {
    for (const waiter of this.#waiters) waiter();
  }

  #onData(bytes) {
    this.rest = fields(this.rest, bytes);
    while (this.rest.length >= 8 && this.rest.length >= 8 + this.rest.readUInt32BE(3)) {
      const end = 7 + this.rest.readUInt32BE(3);
      this.#onFrame(this.rest[0], this.rest.readUInt16BE(1), this.rest.subarray(7, end));
      this.rest = this.rest.subarray(end + 1);
    }
    this.#wake();
  }

  #onFrame(type, channel, payload) {
    if (type === HEARTBEAT) {
      this.heartbeats++;
    } else if (type === METHOD) {
      const id = payload.readUInt32BE(0);
      const method = { channel, name: codec.info(id).name, args: codec.decode(id, payload.subarray(4)) };
      if (CARRIES_CONTENT.has(method.name)) this.#incomplete.set(channel, { ...method, bodies: [] });
      else this.inbox.push(method);
    } else {
      const message = this.#incomplete.get(channel);
      if (type === HEADER) message.header = payload;
      else message.bodies.push(payload);
      const sizeBytes = message.bodies.reduce((sum, body) => sum + body.length, 0);
      if (sizeBytes === message.header.readUInt32BE(8)) this.inbox.push(message);
    }
  }
}

const CAPABILITIES = {
  publisher_confirms: true,
  "basic.nack": true,
  consumer_cancel_notify: true,
  "connection.blocked": true,
  authentication_failure_close: true,
};

/** Returns the broker's methods. The last is ConnectionOpenOk, unless it refused. */
export async function handshake(wire, { login, tune, virtualHost, capabilities = CAPABILITIES } = {}) {
  wire.write(PROTOCOL_HEADER);
  const start = await wire.next();
  const response = Buffer.from("\0guest\0guest");
  wire.send(0, "ConnectionStartOk", { clientProperties: { capabilities }, response, ...login });
  const offer = await wire.next();
  if (offer.name !== "ConnectionTune") return [start, offer];
  wire.write(
    methodFrame(0, "ConnectionTuneOk", { ...offer.args, heartbeat: 0, ...tune }),
    methodFrame(0, "ConnectionOpen", { virtualHost }),
  );
  return [start, offer, await wire.next()];
}

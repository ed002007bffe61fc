/** A client socket whose reads land in one reused buffer. */
import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";

export interface Address {
  /** Loopback unless given. */
  readonly host?: string;
  readonly port: number;
}

/** Handles the whole frames before `filled`, and returns where the rest begins. Throwing fails the scope. */
export type Consume = (bytes: Buffer, filled: number) => number;

/** Load to these ports goes over TLS, so that every workload runs there unchanged. */
export const authorityByPort = new Map<number, string>();

const READ_BUFFER_BYTES = 64 * 1024;

/** Open until the scope closes. The broker closing it first fails the scope. */
export function connectStream(
  scope: Scope,
  { host = LOOPBACK, port }: Address,
  consume: Consume,
  initialBufferBytes = READ_BUFFER_BYTES,
): Socket {
  scope.signal.throwIfAborted();
  let buffer = Buffer.allocUnsafeSlow(initialBufferBytes);
  let filled = 0;

  function onRead(sizeBytes: number): void {
    filled += sizeBytes;
    const at = consume(buffer, filled);
    if (at > 0 && at < filled) buffer.copyWithin(0, at, filled);
    filled -= at;
    if (2 * filled > buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * buffer.length);
      buffer.copy(larger, 0, 0, filled);
      buffer = larger;
    }
  }

  const target = {
    host,
    port,
    onread: {
      buffer: () => (filled === 0 ? buffer : buffer.subarray(filled)),
      callback(sizeBytes: number): boolean {
        try {
          onRead(sizeBytes);
          return true;
        } catch (error) {
          scope.fail(error);
          return false;
        }
      },
    },
  };
  const ca = authorityByPort.get(port);
  const socket = (ca ? connectTls({ ...target, ca }) : connect(target)).setNoDelay();
  socket.on("error", (error) => scope.fail(error));
  socket.on("close", () => scope.fail(new Error("The broker closed a connection")));
  scope.defer(() => socket.destroy());
  return socket;
}

/** Gathers the acknowledgements of one read into one write, in a buffer that is used again. */
export class Replies {
  #bytes = Buffer.alloc(0);
  #sizeBytes = 0;

  get bytes(): Buffer {
    return this.#bytes;
  }

  /** Returns where in `bytes` to write that many. */
  reserve(sizeBytes: number): number {
    const at = this.#sizeBytes;
    this.#sizeBytes += sizeBytes;
    if (this.#sizeBytes > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], 2 * this.#sizeBytes);
    return at;
  }

  writeTo(socket: Socket): void {
    if (this.#sizeBytes === 0) return;
    socket.write(this.#bytes.subarray(0, this.#sizeBytes));
    this.#sizeBytes = 0;
    // A socket that could not write it all still needs these bytes.
    if (socket.writableLength > 0) this.#bytes = Buffer.alloc(0);
  }
}

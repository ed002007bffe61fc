/** A client socket for protocols whose frames follow an int32 length. Reads land in one reused buffer. */
import { connect, type Socket } from "node:net";
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";
import { LENGTH_PREFIX_BYTES } from "./wire";

const INITIAL_BUFFER_BYTES = 64 * 1024;

export interface FrameListener {
  /** The frame, without its length, is valid only during the call. Throwing fails the scope. */
  onFrame(bytes: Buffer, start: number, end: number): void;
  /** All the frames of one read were handed over. */
  onReadDone?(): void;
}

/** Open until the scope closes. The broker closing it first fails the scope. */
export function connectFrames(scope: Scope, port: number, listener: FrameListener): Socket {
  scope.signal.throwIfAborted();
  let buffer = Buffer.allocUnsafeSlow(INITIAL_BUFFER_BYTES);
  let filled = 0;

  const frameEnd = (at: number): number => at + LENGTH_PREFIX_BYTES + buffer.readUInt32BE(at);

  function consume(): void {
    let at = 0;
    while (filled - at >= LENGTH_PREFIX_BYTES && frameEnd(at) <= filled) {
      const end = frameEnd(at);
      listener.onFrame(buffer, at + LENGTH_PREFIX_BYTES, end);
      at = end;
    }
    if (at > 0) listener.onReadDone?.();
    if (at > 0 && at < filled) buffer.copyWithin(0, at, filled);
    filled -= at;
    if (filled >= LENGTH_PREFIX_BYTES && frameEnd(0) > buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * frameEnd(0));
      buffer.copy(larger, 0, 0, filled);
      buffer = larger;
    }
  }

  const socket = connect({
    host: LOOPBACK,
    port,
    noDelay: true,
    onread: {
      buffer: () => (filled === 0 ? buffer : buffer.subarray(filled)),
      callback(sizeBytes: number): boolean {
        filled += sizeBytes;
        try {
          consume();
          return true;
        } catch (error) {
          scope.fail(error);
          return false;
        }
      },
    },
  });
  socket.on("error", (error) => scope.fail(error));
  socket.on("close", () => scope.fail(new Error("The broker closed a connection")));
  scope.defer(() => socket.destroy());
  return socket;
}

/** Sends one request on a connection of its own, and returns the response without its length. */
export function exchange(scope: Scope, port: number, request: Buffer): Promise<Buffer> {
  const timeoutMs = 120_000;
  return scope.within(
    timeoutMs,
    (inner) =>
      new Promise((resolve) => {
        connectFrames(inner, port, {
          onFrame: (bytes, start, end) => resolve(Buffer.from(bytes.subarray(start, end))),
        }).write(request);
      }),
  );
}

/** A client socket for protocols whose frames follow an int32 length. */
import type { Socket } from "node:net";
import type { Scope } from "../harness/scope";
import { connectStream } from "./stream-socket";
import { LENGTH_PREFIX_BYTES } from "./wire";

export interface FrameListener {
  /** The frame, without its length, is valid only during the call. Throwing fails the scope. */
  onFrame(bytes: Buffer, start: number, end: number): void;
  /** All the frames of one read were handed over. */
  onReadDone?(): void;
}

/** Open until the scope closes. The broker closing it first fails the scope. */
export function connectFrames(scope: Scope, port: number, listener: FrameListener): Socket {
  return connectStream(scope, { port }, (bytes, filled) => {
    let at = 0;
    while (filled - at >= LENGTH_PREFIX_BYTES) {
      const end = at + LENGTH_PREFIX_BYTES + bytes.readUInt32BE(at);
      if (end > filled) break;
      listener.onFrame(bytes, at + LENGTH_PREFIX_BYTES, end);
      at = end;
    }
    if (at > 0) listener.onReadDone?.();
    return at;
  });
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

/** A client socket for protocols whose frames follow an int32 length. */
import type { Socket } from "node:net";
import type { Scope } from "../harness/scope";
import { requireNoError, SASL_AUTHENTICATE, SASL_HANDSHAKE } from "./kafka/codecs";
import { loginByPort, plainToken } from "./logins";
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
  const login = loginByPort.get(port);
  // Only Kafka's port has one. Requests are served in order, so none need wait for these answers.
  const owed = login ? [SASL_HANDSHAKE, SASL_AUTHENTICATE] : [];
  const socket = connectStream(scope, { port }, (bytes, filled) => {
    let at = 0;
    while (filled - at >= LENGTH_PREFIX_BYTES) {
      const end = at + LENGTH_PREFIX_BYTES + bytes.readUInt32BE(at);
      if (end > filled) break;
      const start = at + LENGTH_PREFIX_BYTES;
      const step = owed.shift();
      if (step) requireNoError("The login", step.read(bytes, start, end).errorCode);
      else listener.onFrame(bytes, start, end);
      at = end;
    }
    if (at > 0) listener.onReadDone?.();
    return at;
  });
  if (login) {
    socket.write(SASL_HANDSHAKE.write({ mechanism: "PLAIN" }));
    socket.write(SASL_AUTHENTICATE.write({ token: plainToken(login) }));
  }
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

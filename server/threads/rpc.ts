/** Typed calls over a port. Arguments and results are copied, unless they are marked as `moving`. */
import type { MessagePort, Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";

const movedWith = new WeakMap<object, ArrayBuffer[]>();

/** The memory of `parts` goes with `value` to the other thread, and is lost to this one. Shared memory stays. */
export function moving<Value extends object>(value: Value, parts: readonly Uint8Array[]): Value {
  const buffers = parts.map(({ buffer }) => buffer).filter((buffer) => buffer instanceof ArrayBuffer);
  movedWith.set(value, buffers);
  return value;
}

export function connect<Remote extends object>(
  port: Worker | MessagePort,
  local: object,
): BirpcReturn<Remote> {
  return createBirpc<Remote>(local as Record<string, never>, {
    post(message) {
      const { a: args = [], r: result } = message as { a?: object[]; r?: object };
      port.postMessage(
        message,
        [...args, result as object].flatMap((value) => movedWith.get(value) ?? []),
      );
    },
    on: (listener) => void port.on("message", listener),
    // Recovery and deletion take as long as they take.
    timeout: -1,
  });
}

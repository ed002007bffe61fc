/**
 * The first write to a fresh page costs more than all the appends that fill it, above all in a virtual machine.
 * So while the `memory` engine grows, the thread pool writes to its next large chunks first.
 */
import { randomFill } from "node:crypto";

export const LARGE_CHUNK_BYTES = 1024 * 1024;
const AHEAD_CHUNKS = 8;

const touched: Buffer[] = [];
let isTouching = false;

/** Nothing if the pool has not kept up. */
export function takeTouchedMemory(): Buffer | undefined {
  const bytes = touched.pop();
  touchAhead();
  return bytes;
}

function touchAhead(): void {
  if (isTouching || touched.length >= AHEAD_CHUNKS) return;
  isTouching = true;
  const bytes = Buffer.allocUnsafeSlow(LARGE_CHUNK_BYTES);
  // Only because it is a call that writes to a buffer on another thread.
  randomFill(bytes, () => {
    isTouching = false;
    touched.push(bytes);
    touchAhead();
  });
}

/**
 * Reuses the large buffers that carry batches to and from the disk. A fresh one costs a page fault every
 * 4 KiB and brings the next garbage collection closer, which together outweigh the copy that fills it.
 */
const STEP_BYTES = 64 * 1024;
const MAX_POOLED_BYTES = 4 * 1024 * 1024;
const MAX_IDLE_BYTES = 96 * 1024 * 1024;
const RELEASE_AFTER_MS = 5_000;

/** By size, in steps. */
const idle: ArrayBufferLike[][] = Array.from({ length: MAX_POOLED_BYTES / STEP_BYTES + 1 }, () => []);
const lent = new WeakSet<ArrayBufferLike>();
let idleBytes = 0;
let releaseIsDue = false;

/** `sizeBytes` of uninitialised memory. One that is never given back is simply collected. */
export function borrowBuffer(sizeBytes: number): Buffer {
  if (sizeBytes < STEP_BYTES / 8 || sizeBytes > MAX_POOLED_BYTES) return Buffer.allocUnsafe(sizeBytes);
  const steps = Math.ceil(sizeBytes / STEP_BYTES);
  let memory = idle[steps]?.pop();
  if (memory) idleBytes -= memory.byteLength;
  else memory = Buffer.allocUnsafeSlow(steps * STEP_BYTES).buffer;
  lent.add(memory);
  return Buffer.from(memory, 0, sizeBytes);
}

/** Nothing may use any view of the same memory afterwards. Ignores a buffer that was not borrowed. */
export function giveBack({ buffer: memory }: Uint8Array): void {
  if (!lent.delete(memory) || idleBytes + memory.byteLength > MAX_IDLE_BYTES) return;
  idle[memory.byteLength / STEP_BYTES]?.push(memory);
  idleBytes += memory.byteLength;
  if (!releaseIsDue) setTimeout(releaseIdle, RELEASE_AFTER_MS).unref();
  releaseIsDue = true;
}

function releaseIdle(): void {
  for (const buffers of idle) buffers.length = 0;
  idleBytes = 0;
  releaseIsDue = false;
}

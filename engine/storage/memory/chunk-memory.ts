/**
 * Memory for chunks. With many small logs each new chunk evicts an old one, and allocating costs more than all
 * the appends that fill it. So small chunks come in a few sizes, and the memory of the last evicted is used again.
 */
const STEP_BYTES = 128;
const MAX_REUSED_BYTES = 4 * 1024;
const SPARES_PER_SIZE = 64;

const spares: Buffer[][] = Array.from({ length: MAX_REUSED_BYTES / STEP_BYTES + 1 }, () => []);

/** Outside Node's shared pool, where a small chunk would keep its neighbours' memory alive. */
export function takeMemory(minBytes: number): Buffer {
  if (minBytes > MAX_REUSED_BYTES) return Buffer.allocUnsafeSlow(minBytes);
  const steps = Math.ceil(minBytes / STEP_BYTES);
  return spares[steps]?.pop() ?? Buffer.allocUnsafeSlow(steps * STEP_BYTES);
}

export function returnMemory(bytes: Buffer, sizeBytes: number): void {
  const list = sizeBytes <= MAX_REUSED_BYTES ? spares[sizeBytes / STEP_BYTES] : undefined;
  if (list && list.length < SPARES_PER_SIZE) list.push(bytes);
}

/**
 * Writes past the page cache, with `O_DIRECT`. That spares the kernel a fresh page and a copy for every 4 KiB, and
 * leaves the cache to data that is being read. It makes nothing durable: a sync must still follow.
 */
import fs from "node:fs";
import { promisify } from "node:util";
import { hasCode } from "../../common/errors";
import { Semaphore } from "../../common/serial";

/** The address, position and length of a direct write are multiples of this. */
export const BLOCK_BYTES = 4096;
const SLOT_BYTES = 4 * 1024 * 1024;
const SLOT_COUNT = 8;
const WASM_PAGE_BYTES = 64 * 1024;

const write = promisify(fs.write);
const slotsInUse = new Semaphore(SLOT_COUNT);
let freeSlots: Uint8Array[] | undefined;
let isSupported = process.platform === "linux";

/**
 * WebAssembly's is the only memory that Node aligns to a page. There is none under `--jitless`, or under a
 * `ulimit -v` that refuses the 10 GiB of addresses which V8 reserves around it.
 */
function alignedSlots(): Uint8Array[] {
  try {
    const { buffer } = new WebAssembly.Memory({ initial: (SLOT_COUNT * SLOT_BYTES) / WASM_PAGE_BYTES });
    return Array.from({ length: SLOT_COUNT }, (_, at) => new Uint8Array(buffer, at * SLOT_BYTES, SLOT_BYTES));
  } catch {
    return [];
  }
}

function wholeBlocksIn(slot: Uint8Array, parts: readonly Uint8Array[]): Uint8Array {
  let length = 0;
  for (const part of parts) {
    const piece = part.subarray(0, slot.length - length);
    slot.set(piece, length);
    length += piece.length;
  }
  return slot.subarray(0, length - (length % BLOCK_BYTES));
}

/**
 * Writes some whole blocks from the start of `parts`, at a `position` on a block's edge, and returns their size.
 * That is 0 where the system has no direct writes.
 */
export async function writeDirect(
  fd: number,
  parts: readonly Uint8Array[],
  position: number,
): Promise<number> {
  if (!isSupported) return 0;
  return slotsInUse.run(async () => {
    freeSlots ??= alignedSlots();
    const slot = freeSlots.pop();
    if (!slot) return 0;
    let directFd: number | undefined;
    try {
      // By its descriptor, since the file's name may have passed to another.
      directFd = fs.openSync(`/proc/self/fd/${fd}`, fs.constants.O_WRONLY | fs.constants.O_DIRECT);
      const blocks = wholeBlocksIn(slot, parts);
      return (await write(directFd, blocks, 0, blocks.length, position)).bytesWritten;
    } catch (error) {
      if (hasCode(error, "EINVAL")) isSupported = false;
      else if (directFd !== undefined) throw error;
      return 0;
    } finally {
      freeSlots.push(slot);
      if (directFd !== undefined) fs.closeSync(directFd);
    }
  });
}

const BLOCK_BYTES = 16;
/** Up to here a loop is faster than a call out of JavaScript. */
const MAX_LOOP_BYTES = 160;

interface Seen {
  bytes: Buffer | undefined;
  view: DataView | undefined;
}

/** A view costs as much as a copy, so one is made only for a buffer that was among the last two. */
class RecentViews {
  private latest: Seen = { bytes: undefined, view: undefined };
  private earlier: Seen = { bytes: undefined, view: undefined };

  of(bytes: Buffer): DataView | undefined {
    let seen = this.latest;
    if (bytes !== seen.bytes) {
      this.latest = this.earlier;
      this.earlier = seen;
      seen = this.latest;
    }
    if (bytes === seen.bytes) seen.view ??= new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    else {
      seen.bytes = bytes;
      seen.view = undefined;
    }
    return seen.view;
  }
}

const sources = new RecentViews();
const targets = new RecentViews();

/** `Buffer.copy` for many short ranges of one buffer. The ranges must lie within their buffers, and apart. */
export function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  const length = end - start;
  if (length < BLOCK_BYTES) {
    for (let step = 0; step < length; step++) target[at + step] = source[start + step] as number;
    return;
  }
  const sourceView = length <= MAX_LOOP_BYTES ? sources.of(source) : undefined;
  const targetView = sourceView && targets.of(target);
  if (sourceView && targetView) copyBlocks(sourceView, start, targetView, at, length);
  else source.copy(target, at, start, end);
}

/** For a few bytes that are written again and again. */
export function copyKnown(known: DataView, length: number, target: Buffer, at: number): void {
  const view = length >= BLOCK_BYTES ? targets.of(target) : undefined;
  if (view) copyBlocks(known, 0, view, at, length);
  else for (let step = 0; step < length; step++) target[at + step] = known.getUint8(step);
}

/** Whether `known` starts with the `length` bytes of `source` at `start`. It looks from the end, where ids differ. */
export function startsWithRange(known: DataView, source: Buffer, start: number, length: number): boolean {
  const view = length >= 4 ? sources.of(source) : undefined;
  let left = length;
  if (view) {
    for (; left >= 4; left -= 4) {
      if (known.getInt32(left - 4, true) !== view.getInt32(start + left - 4, true)) return false;
    }
  }
  for (; left > 0; left--) if (known.getUint8(left - 1) !== source[start + left - 1]) return false;
  return true;
}

/** The last block overlaps the one before, so no bytes are left over. */
function copyBlocks(source: DataView, start: number, target: DataView, at: number, length: number): void {
  for (let done = 0; done < length; done += BLOCK_BYTES) {
    const step = Math.min(done, length - BLOCK_BYTES);
    const from = start + step;
    const to = at + step;
    target.setInt32(to, source.getInt32(from, true), true);
    target.setInt32(to + 4, source.getInt32(from + 4, true), true);
    target.setInt32(to + 8, source.getInt32(from + 8, true), true);
    target.setInt32(to + 12, source.getInt32(from + 12, true), true);
  }
}

/** To or from shared memory, which `copy` and `set` go through a byte at a time. Returns how many fitted. */
export function copyShared(source: Uint8Array, target: Uint8Array, at: number): number {
  const count = Math.max(0, Math.min(source.length, target.length - at));
  if (count > 0) Buffer.from(target.buffer, target.byteOffset + at, count).fill(source);
  return count;
}

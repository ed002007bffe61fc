/**
 * Decides which small extents to write again, so that their number and that of the objects stay small however
 * many rounds and files there are. Each rewrite makes a piece several times larger, so a byte is written a few times.
 */
import { type Extent, LARGE_BYTES, lengthOf, MAX_EXTENT_BYTES } from "../format/extents";
import type { FileEntry } from "../format/manifest";
import type { Holdings, ObjectUse } from "./holdings";

const MIN_COUNT = 16;
const MIN_GROWTH = 4;
/** What is left waits for the next plan. */
const MAX_PLANNED_BYTES = 64 * 1024 * 1024;

/** Neighbours in one file, which become one extent. */
export interface Merge {
  readonly name: string;
  readonly start: number;
  readonly extents: Extent[];
}

/** From where on `sizes` are many, and none is a large share of them all; else their count. */
function tierStart(sizes: readonly number[]): number {
  let [start, total, largest] = [sizes.length, 0, 0];
  for (let at = sizes.length - 1; at >= 0; at--) {
    total += sizes[at] as number;
    largest = Math.max(largest, sizes[at] as number);
    if (sizes.length - at >= MIN_COUNT && largest * MIN_GROWTH <= total) start = at;
  }
  return start;
}

/** Packs that are mostly dead, and small ones once there are many of a size. */
function objectsToEmpty(objects: ReadonlyMap<string, ObjectUse>): Set<string> {
  const doomed = new Set<string>();
  const small: [object: string, bytes: number][] = [];
  for (const [object, { sizeBytes, liveBytes }] of objects) {
    if (liveBytes * 2 < sizeBytes) doomed.add(object);
    else if (sizeBytes < LARGE_BYTES) small.push([object, sizeBytes]);
  }
  small.sort((a, b) => b[1] - a[1]);
  for (const [object] of small.slice(tierStart(small.map(([, bytes]) => bytes)))) doomed.add(object);
  return doomed;
}

/** The extents of runs that have ended, that have grown large, or that end in many of a size. */
function fragmentsOf({ extents }: FileEntry, isSealed: boolean): Set<Extent> {
  const fragments = new Set<Extent>();
  for (let from = 0, to = 0; from < extents.length; from = to + 1) {
    for (to = from; to < extents.length && (extents[to] as Extent).length < LARGE_BYTES; ) to++;
    if (to - from < 2) continue;
    const run = extents.slice(from, to);
    const isDone = isSealed || to < extents.length || lengthOf(run) >= MAX_EXTENT_BYTES;
    for (const extent of run.slice(isDone ? 0 : tierStart(run.map(({ length }) => length))))
      fragments.add(extent);
  }
  return fragments;
}

/** `spared` are objects that cannot be read. */
export function planMerges(
  holdings: Holdings,
  isSealed: (name: string) => boolean,
  spared: ReadonlySet<string>,
): Merge[] {
  const doomed = objectsToEmpty(holdings.objects);
  const merges: Merge[] = [];
  let plannedBytes = 0;
  for (const [name, entry] of holdings.files) {
    const fragments = fragmentsOf(entry, isSealed(name));
    if (fragments.size === 0 && doomed.size === 0) continue;
    let open: Merge | undefined;
    let position = 0;
    for (const extent of entry.extents) {
      if (plannedBytes >= MAX_PLANNED_BYTES) break;
      if ((fragments.has(extent) || doomed.has(extent.object)) && !spared.has(extent.object)) {
        if (!open || position + extent.length - open.start > MAX_EXTENT_BYTES) {
          open = { name, start: position, extents: [] };
          merges.push(open);
        }
        open.extents.push(extent);
        plannedBytes += extent.length;
      } else open = undefined;
      position += extent.length;
    }
  }
  return merges.filter(({ extents }) => extents.length > 1 || doomed.has((extents[0] as Extent).object));
}

/** Downloads stretches of many files object by object, so that a pack that holds a bit of each is read once. */
import { forEachConcurrently } from "../../common/serial";
import type { Bucket } from "../bucket/types";
import { type Extent, ObjectDamaged, overlapping, storedRange, unpack } from "../format/extents";
import { fetchChecked } from "../read/download";

const OBJECTS_AT_ONCE = 16;

export interface Stretch {
  readonly extents: readonly Extent[];
  readonly from: number;
  readonly to: number;
  write(parts: Buffer[], position: number): Promise<void>;
  /** It may throw, to end the download. */
  onDamage(error: ObjectDamaged): void;
}

interface Wanted {
  readonly stretch: Stretch;
  readonly extent: Extent;
  /** Of the extent in its file. */
  readonly start: number;
  readonly from: number;
  readonly to: number;
}

export async function fetchStretches(
  bucket: Bucket,
  stretches: readonly Stretch[],
  onFetched: (bytes: number) => void,
): Promise<void> {
  const byObject = new Map<string, Wanted[]>();
  for (const stretch of stretches) {
    for (const { extent, start } of overlapping(stretch.extents, stretch.from, stretch.to)) {
      const [from, to] = [Math.max(0, stretch.from - start), Math.min(extent.length, stretch.to - start)];
      if (!byObject.has(extent.object)) byObject.set(extent.object, []);
      byObject.get(extent.object)?.push({ stretch, extent, start, from, to });
    }
  }
  await forEachConcurrently(byObject, OBJECTS_AT_ONCE, async ([object, wanted]) => {
    // With damage in it, each extent is tried by itself, so that the others still arrive.
    if (!(await fetchInto(bucket, object, wanted)))
      for (const each of wanted) await fetchInto(bucket, object, [each]);
    onFetched(wanted.reduce((sum, { from, to }) => sum + to - from, 0));
  });
}

/** Resolves with false if it met damage, and cannot tell whose. */
async function fetchInto(bucket: Bucket, object: string, wanted: readonly Wanted[]): Promise<boolean> {
  const range = wanted
    .map(({ extent, from, to }) => storedRange(extent, from, to))
    .reduce((a, b) => ({ start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) }));
  try {
    const contents = await fetchChecked(bucket, object, range, (stored) =>
      wanted.map(({ extent, from, to }) => unpack(extent, stored, range.start, from, to)),
    );
    for (const [at, { stretch, start, from }] of wanted.entries())
      await stretch.write(contents[at] as Buffer[], start + from);
  } catch (error) {
    if (!(error instanceof ObjectDamaged)) throw error;
    if (wanted.length > 1 && !error.isMissing) return false;
    for (const { stretch } of wanted) stretch.onDamage(error);
  }
  return true;
}

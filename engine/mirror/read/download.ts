import { forEachConcurrently } from "../../common/serial";
import type { Bucket } from "../bucket/types";
import { dataKey, type Extent, ObjectDamaged, overlapping, storedRange, unpack } from "../format/extents";
import { withRetries } from "../retry";

const READS_AT_ONCE = 8;

/** Fetches a range of an object and hands it to `check`, once more if that finds it damaged on the way. */
export async function fetchChecked<Result>(
  bucket: Bucket,
  object: string,
  range: { start: number; end: number },
  check: (stored: Buffer | undefined) => Result,
  room?: Buffer,
): Promise<Result> {
  const attempt = async (): Promise<Result> =>
    check(await withRetries(() => bucket.get(dataKey(object), { range, room })));
  return attempt().catch((error) => {
    if (error instanceof ObjectDamaged && !error.isMissing) return attempt();
    throw error;
  });
}

/** The bytes `from` to `to` of the file that the extents make up, checked. */
export async function download(
  bucket: Bucket,
  extents: readonly Extent[],
  from: number,
  to: number,
  room?: Buffer,
): Promise<Buffer[]> {
  const placed = [...overlapping(extents, from, to)];
  const parts = new Array<Buffer[]>(placed.length);
  await forEachConcurrently(placed.entries(), READS_AT_ONCE, async ([at, { extent, start }]) => {
    const [first, last] = [Math.max(0, from - start), Math.min(extent.length, to - start)];
    const range = storedRange(extent, first, last);
    parts[at] = await fetchChecked(
      bucket,
      extent.object,
      range,
      (stored) => unpack(extent, stored, range.start, first, last),
      placed.length === 1 ? room : undefined,
    );
  });
  return parts.flat();
}

/** The offsets that a partition has skipped, as after a restore. They hold nothing, so no count includes them. */

export type Range = readonly [from: number, to: number];

interface Spanned {
  readonly startOffset: number;
  readonly spans: readonly { readonly startOffset: number; readonly endOffset: number }[];
}

export const NO_GAPS: readonly Range[] = [];

/** In order. */
export function gapsOf({ startOffset, spans }: Spanned): readonly Range[] {
  const gaps = spans
    .map((span, at): Range => [spans[at - 1]?.endOffset ?? startOffset, span.startOffset])
    .filter(([from, to]) => from < to);
  return gaps.length > 0 ? gaps : NO_GAPS;
}

const offsetsIn = (ranges: readonly Range[], from: number, to: number): number =>
  ranges.reduce((sum, range) => sum + Math.max(0, Math.min(to, range[1]) - Math.max(from, range[0])), 0);

/** How many offsets from `from` to `to` were not skipped. */
export const countBetween = (gaps: readonly Range[], from: number, to: number): number =>
  Math.max(0, to - from - (gaps.length > 0 ? offsetsIn(gaps, from, to) : 0));

/** The same, of those that lie in `ranges`. */
export const countIn = (ranges: readonly Range[], gaps: readonly Range[], from: number, to: number): number =>
  ranges.reduce(
    (sum, range) => sum + countBetween(gaps, Math.max(from, range[0]), Math.min(to, range[1])),
    0,
  );

/** `count` offsets on from `offset`, or back for a negative one, with no gap counted. Going on, it ends in none. */
export function moveBy(gaps: readonly Range[], offset: number, count: number): number {
  let moved = offset + count;
  if (count >= 0) {
    for (const [from, to] of gaps) if (to > offset && from <= moved) moved += to - Math.max(from, offset);
  } else {
    for (const [from, to] of gaps.toReversed())
      if (from < offset && to > moved) moved -= Math.min(to, offset) - from;
  }
  return moved;
}

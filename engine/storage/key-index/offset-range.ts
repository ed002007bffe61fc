/** From `start` up to, and not including, `end`. Empty unless `start < end`. */
export interface OffsetRange {
  start: number;
  end: number;
}

export function overlap(a: OffsetRange, b: OffsetRange): OffsetRange {
  return { start: Math.max(a.start, b.start), end: Math.min(a.end, b.end) };
}

import fc from "fast-check";
import { expect, test } from "vitest";
import { countBetween, gapsOf, moveBy } from "./gaps";

const spans = [
  { startOffset: 4, endOffset: 6 },
  { startOffset: 10, endOffset: 13 },
  { startOffset: 13, endOffset: 14 },
  { startOffset: 20, endOffset: 60 },
];
const gaps = gapsOf({ startOffset: 2, spans });
const used = Array.from({ length: 90 }, (_, at) => at - 30).filter(
  (offset) => offset < 2 || spans.some((span) => span.startOffset <= offset && offset < span.endOffset),
);

test("counts and moves go by the offsets that were not skipped", () => {
  fc.assert(
    fc.property(fc.nat(25), fc.integer({ min: -20, max: 20 }), (offset, count) => {
      const moved = moveBy(gaps, offset, count);
      expect(moved).toBe(used[used.findIndex((each) => each >= offset) + count]);
      expect(countBetween(gaps, Math.min(offset, moved), Math.max(offset, moved))).toBe(Math.abs(count));
    }),
    { seed: 1, numRuns: 1_000 },
  );
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { valueTicks } from "./axes";

test("a byte axis is round in binary units", () => {
  expect(valueTicks(70 * 1024, 1024)).toEqual([0, 20, 40, 60, 80].map((kib) => kib * 1024));
  expect(valueTicks(2500 * 1024, 1024)).toEqual([0, 1, 2, 3].map((mib) => mib * 2 ** 20));
});

test("a few ticks from zero cover any peak", () => {
  const peaks = fc.oneof(fc.constant(0), fc.double({ min: 0.001, max: 1e13, noNaN: true }));
  fc.assert(
    fc.property(peaks, fc.constantFrom(1000, 1024), (peak, unitBase) => {
      const ticks = valueTicks(peak, unitBase);
      expect(ticks[0]).toBe(0);
      expect(ticks.at(-1)).toBeGreaterThanOrEqual(peak * (1 - 1e-12));
      expect([3, 4, 5]).toContain(ticks.length);
    }),
    { seed: 1 },
  );
});

import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { formatTick, timeTicks, valueTicks, withGaps } from "./axes";

test("a line breaks where steps are missing, and not where a sample is late", () => {
  const rows = withGaps(
    [0, 5, 12, 60, 65].map((second) => ({ time: 1000 * second })),
    5,
  );
  expect(rows.map(({ point }) => point && point.time / 1000)).toEqual([0, 5, 12, undefined, 60, 65]);
});

test("the ticks of a long range are days, across a change to summer time too", () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  onTestFinished(() => void vi.unstubAllEnvs());
  const ticks = timeTicks(Date.UTC(2027, 2, 10), Date.UTC(2027, 3, 9));
  expect(ticks.map(formatTick)).toEqual(["Mar 11", "Mar 18", "Mar 25", "Apr 1", "Apr 8"]);
});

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

import { expect, test } from "vitest";
import { hexDump, readableText } from "./bytes";
import { formatTimestamp } from "./time";
import {
  formatBytes,
  formatDuration,
  formatLatency,
  formatOffsets,
  formatRate,
  largestExactUnit,
  TIME_UNITS,
} from "./units";

test("figures read in human units", () => {
  expect([0, 0.4, 1023, 1536, 2 ** 30].map(formatBytes)).toEqual([
    "0 B",
    "0 B",
    "1,023 B",
    "1.5 KiB",
    "1 GiB",
  ]);
  expect([0, 0.2, 12_345, 999_999].map(formatRate)).toEqual(["0/s", "0.2/s", "12.3K/s", "1M/s"]);
  expect([null, 0.256, 1500].map(formatLatency)).toEqual(["–", "0.26 ms", "1.5 s"]);
  expect([1, 1000, 90_000, 604_800_000].map(formatDuration)).toEqual([
    "1 ms",
    "1 second",
    "1.5 minutes",
    "7 days",
  ]);
});

test("a range of offsets ends at its last message", () => {
  const from1000To = (endOffset) => formatOffsets({ startOffset: 1000, endOffset });
  expect([1000, 1001, 1500].map(from1000To)).toEqual(["empty", "1,000", "1,000 – 1,499"]);
});

test("a form picks a unit that shows the setting exactly", () => {
  const unitOf = (ms) => largestExactUnit(ms, TIME_UNITS).label;
  expect([86_400_000, 90_000_000, 86_400_001].map(unitOf)).toEqual(["days", "hours", "ms"]);
});

test("a timestamp that is no date is still shown", () => {
  expect([-1, 9e15].map(formatTimestamp)).toEqual(["no time", "9000000000000000"]);
});

test("text that travelled as base64 reads as text, and bytes as hex", () => {
  expect(readableText(btoa("order-1\n"), "base64")).toBe("order-1\n");
  expect(readableText(btoa("\xff"), "base64")).toBeUndefined();
  expect(readableText(btoa("\0"), "base64")).toBeUndefined();
  expect(hexDump(Uint8Array.of(0x41, 0, 0xff))).toMatch(/^000000 {2}41 00 ff +A\.\.$/);
});

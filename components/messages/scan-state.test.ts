import { expect, test } from "vitest";
import { addPage, NOT_STARTED } from "./scan-state";

const page = (nextCursor, ...scanned) => ({
  items: [],
  unreadable: [],
  scannedOffsets: scanned.reduce((sum, [, start, end]) => sum + end - start, 0),
  remainingOffsets: 0,
  nextCursor,
  scanned: scanned.map(([partition, startOffset, endOffset]) => ({ partition, startOffset, endOffset })),
});

test("the pages of a backward scan join into one range for each partition", () => {
  const pages = [page("a", [1, 90, 100]), page("b", [0, 5, 8], [1, 40, 90]), page(null, [0, 0, 5])];
  const state = pages.reduce(addPage, NOT_STARTED);
  expect(state.covered).toEqual(page(null, [0, 0, 8], [1, 40, 100]).scanned);
  expect(state.scannedOffsets).toBe(68);
  expect(state.cursor).toBeNull();
});

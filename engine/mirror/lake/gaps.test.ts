import { expect, test } from "vitest";
import { SKIPPED_OFFSETS } from "../restore/lost-tail";
import { messagesIn } from "./gaps";

test.each([
  ["no jump", 7, 7],
  ["two restores", 2 * SKIPPED_OFFSETS + 7, 7],
  ["a forced election", 2 ** 40 - 7, 0],
])("a gap with %s counts only its messages", (_, gap, count) => {
  expect(messagesIn(gap)).toBe(count);
});

import { expect, test } from "vitest";
import { ShortCursors } from "./short-cursors";

test("a long cursor is stood in for, until many others have followed it", () => {
  const cursors = new ShortCursors();
  const long = (n) => `${n}`.padEnd(5000, "x");
  expect(cursors.shorten("short")).toBe("short");
  const standIn = cursors.shorten(long(0));
  expect(standIn.length).toBeLessThan(50);
  expect(cursors.expand(standIn)).toBe(long(0));
  for (let n = 1; n <= 256; n++) cursors.shorten(long(n));
  expect(cursors.expand(standIn)).toBeUndefined();
});

import { expect, test } from "vitest";
import { borrowBuffer, giveBack } from "./buffer-pool";

test("memory is lent again once, however often it is given back", () => {
  const first = borrowBuffer(100_000);
  giveBack(first.subarray(10));
  giveBack(first);
  const [second, third] = [borrowBuffer(99_000), borrowBuffer(99_000)];
  expect([second.length, second.buffer === first.buffer, third.buffer === first.buffer]).toEqual([
    99_000,
    true,
    false,
  ]);
});

test("memory that was not borrowed is never lent", () => {
  const foreign = Buffer.allocUnsafeSlow(3 * 64 * 1024);
  giveBack(foreign);
  expect(borrowBuffer(foreign.length).buffer).not.toBe(foreign.buffer);
});

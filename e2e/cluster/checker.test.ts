import { expect, test } from "vitest";
import { type Entry, type History, violationsOf } from "./checker";

const entries = (text: string) =>
  text.split(" ").map((pair) => pair.split("=").map(Number) as unknown as Entry);
const whole = entries("0=0 1=1 5=2");
const sound: History = {
  acked: whole,
  failures: [],
  followed: whole,
  resets: [],
  copies: { a: whole, b: whole },
  keptFrom: 0,
};

test("a gap in the offsets is no violation, nor is a loss that was allowed", () => {
  expect(violationsOf(sound)).toEqual([]);
  expect(
    violationsOf({ ...sound, keptFrom: 2, resets: ["out of range"], copies: { a: entries("5=2") } }),
  ).toEqual([]);
});

test.each<[string, Partial<History>]>([
  ["a lacks 1 records, first 1 at offset 1", { copies: { a: entries("0=0 5=2") } }],
  ["a has 2 at offset 6 after 2 at offset 5", { copies: { a: entries("0=0 1=1 5=2 6=2") } }],
  ["the producer has 1 at offset 0 after 0 at offset 1", { acked: entries("0=1 1=0") }],
  ["the producer has 2 at offset 1 after 1 at offset 1", { acked: entries("0=0 1=1 1=2"), keptFrom: 2 }],
  ["the consumer has 7 at offset 5, where another has 2", { followed: entries("0=0 1=1 5=7") }],
  ["b differs from a", { copies: { a: whole, b: entries("0=0 1=1 5=2 6=3") } }],
  ["the consumer lost its place: truncated", { resets: ["truncated"] }],
  ["a write failed: out of order", { failures: ["out of order"] }],
])("finds that %s", (violation, change) => {
  expect(violationsOf({ ...sound, ...change })).toContain(violation);
});

import { expect, test } from "vitest";
import { Ledger, STALL_MS } from "./ledger";
import { levelOf } from "./levels";

/** Sends one message for each outcome. The reader gets `numbers` before the writer has its answers. */
function play(guarantee, outcomes, numbers, waitMs = 0) {
  let now = 0;
  const ledger = new Ledger(() => now);
  const stream = ledger.stream("s", { r: guarantee });
  for (const _ of outcomes) stream.send();
  for (const number of numbers) ledger.read("r", `s ${number} padding`);
  ledger.audit(true);
  for (const [number, outcome] of outcomes.entries()) if (outcome) stream.answer(number, outcome);
  now += waitMs;
  ledger.audit(false);
  return { ledger, stream, violations: [...ledger.violations] };
}

const ACKED = ["acked", "acked", "acked"];

test.each([
  ["once", ACKED, [0, 1, 2]],
  ["once", ["aborted", "unknown", "unknown", "acked"], [2, 3]],
  ["ordered", ACKED, [0, 1, 0, 1, 2]],
  ["ordered", ["unknown", "acked"], [1, 0]],
  ["unordered", ACKED, [2, 0, 0, 1]],
])(
  "a reader that is promised %s of %j may get %j, which is then forgotten",
  (guarantee, outcomes, numbers) => {
    const { stream, violations } = play(guarantee, outcomes, numbers, STALL_MS + 1);
    expect([violations, stream.openCount, stream.isDrained]).toEqual([[], 0, true]);
  },
);

test.each([
  ["a loss", "once", ACKED, [0, 2], "r skipped 1, which was acknowledged"],
  ["a repeat", "once", ACKED, [0, 1, 1, 2], "r got 1 after 1"],
  ["a swap", "ordered", ACKED, [0, 2, 1], "r got 1 out of order"],
  ["an aborted message", "once", ["aborted"], [0], "r got 0, which was aborted"],
  ["one that comes late", "ordered", ["aborted", "acked"], [1, 0], "r got 0, which was aborted"],
  ["an invention", "unordered", ACKED, [0, 1, 2, 3], "r got 3, which was not sent to it"],
  ["a lost tail", "once", ACKED, [0, 1], "stalled: 2 still waits for r"],
  ["a loss among competing readers", "unordered", ACKED, [2, 0], "stalled: 1 still waits for r"],
  ["a write with no answer", "once", [undefined], [0], "stalled: 0 still waits for its answer"],
])("the ledger finds %s", (_, guarantee, outcomes, numbers, violation) => {
  expect(play(guarantee, outcomes, numbers, STALL_MS + 1).violations).toEqual([`s: ${violation}`]);
});

test("a reader that is only behind is waited for", () => {
  const { stream, violations } = play("once", ACKED, [0], STALL_MS - 1);
  expect([violations, stream.isDrained]).toEqual([[], false]);
});

test("a writer that gets nothing through has stalled", () => {
  const { ledger } = play("once", ["unknown"], [0], STALL_MS + 1);
  ledger.audit(true);
  expect([...ledger.violations]).toEqual(["s: stalled: nothing is acknowledged"]);
});

test("a leak grows, even under a sawtooth, and what fills up or swings does not", () => {
  const grows = (valueAt) =>
    levelOf(
      Array.from({ length: 180 }, (_, at) => valueAt(at)),
      10,
    ).grows;
  expect(grows((at) => 300 + at + 4 * (at % 25))).toBe(true);
  expect(grows((at) => 300 + 4 * (at % 25))).toBe(false);
  expect(grows((at) => 10 * Math.min(at, 50))).toBe(false);
});

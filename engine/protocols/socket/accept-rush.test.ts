import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { AcceptRush } from "./accept-rush";

/** Whether a client is held back after each turn, which is given as its length and whether it accepts. */
async function holdsAfter(turns) {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const rush = new AcceptRush();
  const client = { wake: vi.fn() };
  const holds = [];
  for (const [lengthMs, accepts = true] of turns) {
    now += lengthMs;
    if (accepts) rush.onAccepted();
    await nextTurn();
    holds.push(+rush.holdsBack(client));
  }
  return [holds.join(""), client.wake.mock.calls.length];
}

test("a lone connection, or a crowd on an idle node, holds nobody back", async () => {
  expect(await holdsAfter([[50], [50, false], [1], [1], [1], [1, false]])).toEqual(["000000", 0]);
});

test("on a busy node a crowd and the others take turns, until the crowd is in", async () => {
  expect(await holdsAfter([[50], [50], [30], [30], [30], [50], [1], [1, false]])).toEqual(["01110110", 2]);
});

import { expect, test, vi } from "vitest";
import { startChild } from "./child";
import { runCells } from "./runner";

const settings = { seconds: 1, runs: 1, smoke: true, profile: false };

async function run(fixture, ...runs) {
  const results = [];
  const plan = runs.map((run, index) => ({
    id: { scenario: "s", workload: `w${index}`, subject: "braidmq" },
    cell: { fixture, run },
  }));
  await runCells(plan, settings, ({ error, files }) => results.push(error ?? files));
  return results;
}

const succeed = async () => ({ files: 1 });
const idleChild = (scope) => startChild(scope, process.execPath, ["-e", "setInterval(() => {}, 1000)"]);

test("a failing cell is reported and cleaned up, and the next shares its fixture", async () => {
  const [closeFixture, closeCell] = [vi.fn(), vi.fn()];
  const fixture = vi.fn(async ({ scope }) => scope.defer(closeFixture));
  const failing = async (_, { scope }) => {
    scope.defer(closeCell);
    throw new Error("broken");
  };
  expect(await run(fixture, failing, succeed)).toEqual(["broken", 1]);
  for (const call of [fixture, closeFixture, closeCell]) expect(call).toHaveBeenCalledOnce();
});

test("a fixture that cannot start is tried once", async () => {
  const fixture = vi.fn().mockRejectedValue(new Error("no server"));
  expect(await run(fixture, succeed, succeed)).toEqual(["no server", "no server"]);
  expect(fixture).toHaveBeenCalledOnce();
});

test("a server's death ends its cell, the next gets a new server, and none is left", async () => {
  const pids = [];
  const fixture = async ({ scope }) => pids.push(idleChild(scope).pid);
  const killing = () => new Promise(() => process.kill(pids[0], "SIGKILL"));
  expect(await run(fixture, killing, succeed)).toEqual([expect.stringContaining("ended with SIGKILL"), 1]);
  expect(pids).toHaveLength(2);
  expect(() => process.kill(pids[1], 0)).toThrow("ESRCH");
});

test("a cell that hangs times out, and its fixture starts afresh", async () => {
  vi.useFakeTimers();
  const fixture = vi.fn(async () => {});
  const results = run(fixture, () => new Promise(() => {}), succeed);
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  expect(await results).toEqual(["Not done after 32 s", 1]);
  expect(fixture).toHaveBeenCalledTimes(2);
});

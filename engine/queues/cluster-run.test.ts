import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ClusterRun } from "./cluster-run";

/** Node N's process is incarnation 10 + N, and a node with no process has left its presence behind. */
function startNodes(failoverMs = 60_000) {
  const handlers = new Map();
  const nodes = new Map([1, 2, 3].map((id) => [id, { id, presence: { incarnation: 10 + id } }]));
  const runs = [1, 2].map(
    (nodeId) =>
      new ClusterRun({
        ...{ nodeId, incarnation: 10 + nodeId, nodes, failoverMs },
        serve: (_, handler) => handlers.set(nodeId, handler),
        call: async (id) => handlers.get(id)(),
      }),
  );
  const review = async () => {
    for (const run of runs) run.review();
    await setImmediate();
  };
  return { nodes, runs, review };
}

test("the presence that a crash has left behind does not carry the run on", async () => {
  const { nodes, runs, review } = startNodes();
  await review();
  for (const run of runs) expect([run.isKnown, run.includes(5)]).toEqual([false, true]);
  nodes.get(3).presence = undefined;
  await review();
  for (const run of runs)
    expect([run.isKnown, run.includes(5), run.includes(11)]).toEqual([true, false, true]);
});

test("a node that stays present and silent holds nothing up, and nothing ends", async () => {
  const { runs, review } = startNodes(0);
  await review();
  for (const run of runs) expect([run.isKnown, run.includes(5)]).toEqual([true, true]);
});

test("what a node declares belongs to the run of one that has yet to hear from it", () => {
  const nodes = new Map();
  const start = (nodeId) => {
    nodes.set(nodeId, { id: nodeId, presence: { incarnation: 10 + nodeId } });
    const call = () => new Promise(() => {});
    return new ClusterRun({ nodeId, incarnation: 10 + nodeId, nodes, failoverMs: 60_000, serve() {}, call });
  };
  const [early, late] = [2, 1].map(start);
  expect([early.isKnown, early.includes(11)]).toEqual([true, false]);
  expect(early.includes(late.newest.incarnation)).toBe(true);
});

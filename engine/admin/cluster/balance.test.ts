import fc from "fast-check";
import { expect, test } from "vitest";
import { planLeaders, planReplicas } from "./balance";
import { groupOn } from "./testing/groups";

const NODES = [1, 2, 3, 4, 5];
const RUNS = { seed: 1, numRuns: 100 };

const anyGroups = fc
  .array(fc.shuffledSubarray(NODES, { minLength: 1, maxLength: 3 }), { maxLength: 60, size: "max" })
  .map((placements) => placements.map((replicas, id) => groupOn(id, replicas)));

const countsOf = (ids: number[], nodes = NODES) =>
  nodes.map((node) => ids.filter((id) => id === node).length);
const spreadOf = (counts: number[]) => Math.max(...counts) - Math.min(...counts);

test("replicas end within one of even, on distinct nodes, and a second plan is empty", () =>
  fc.assert(
    fc.asyncProperty(anyGroups, async (groups) => {
      const plan = await planReplicas(groups, NODES);
      const after = groups.map(({ id, replicas }) => groupOn(id, plan.get(id) ?? [...replicas]));
      expect(after.map(({ replicas }) => new Set(replicas).size)).toEqual(
        groups.map(({ replicas }) => replicas.length),
      );
      expect(spreadOf(countsOf(after.flatMap(({ replicas }) => replicas)))).toBeLessThanOrEqual(1);
      expect((await planReplicas(after, NODES)).size).toBe(0);
    }),
    RUNS,
  ));

test("a new node is given its share and no more, and nothing else moves", async () => {
  const groups = Array.from({ length: 10_000 }, (_, id) => groupOn(id, [1, 2, 3]));
  const moved = [...(await planReplicas(groups, [1, 2, 3, 4])).values()];
  expect(moved).toHaveLength(7_500);
  expect(moved.every((replicas) => replicas.includes(4))).toBe(true);
});

test("a group that moves, or lacks a replica, is left alone", async () => {
  const groups = [
    groupOn(1, [1, 2], { target: [2, 1] }),
    groupOn(2, [1, 2], { isr: [1] }),
    groupOn(3, [1, 2]),
  ];
  expect([...(await planReplicas(groups, NODES)).keys()]).toEqual([3]);
});

test("a new leader becomes the preferred one, and a second plan is empty", () =>
  fc.assert(
    fc.asyncProperty(anyGroups, async (groups) => {
      const plan = await planLeaders(groups, NODES);
      const after = groups.map((group) => ({ ...group, ...plan.get(group.id) }));
      const counts = countsOf(after.map(({ leader }) => leader));
      for (const { id, leader, replicas } of after) {
        expect(replicas[0]).toBe(leader);
        expect(replicas.toSorted()).toEqual(groups[id].replicas.toSorted());
        for (const node of replicas) expect(counts[leader - 1] - counts[node - 1]).toBeLessThanOrEqual(1);
      }
      expect((await planLeaders(after, NODES)).size).toBe(0);
    }),
    RUNS,
  ));

test("only working replicas in sync are given the lead, and one that is away stays preferred", async () => {
  const groups = [1, 2, 3, 4].map((id) => groupOn(id, [1, 2, 3, 4, 5], { leader: 2, isr: [2, 3, 4] }));
  const plan = await planLeaders(groups, [1, 2, 4, 5]);
  expect([...plan.values()]).toEqual(Array(2).fill({ leader: 4, replicas: [1, 2, 3, 4, 5] }));
});

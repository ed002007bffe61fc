import { expect, test } from "vitest";
import { AUTO_REPLICAS, EVERY_NODE } from "./group-state";
import { placeNewGroup, planReplicas } from "./placement";
import { groupOn, nodesOf } from "./testing/states";

const fourUp = nodesOf("up", "up", "up", "up");
const plan = (state, nodes) => planReplicas(state, nodes).toSorted();

test("consecutive groups prefer different leaders", () => {
  expect([8, 9, 10, 11].map((id) => placeNewGroup(id, 2, fourUp)[0])).toEqual([1, 2, 3, 4]);
});

test("a new group uses a node that is down or draining only at need, and never a leaving one", () => {
  const nodes = nodesOf("down", "draining", "leaving", "up", "up");
  expect(placeNewGroup(0, 2, nodes)).toEqual([4, 5]);
  expect(placeNewGroup(0, EVERY_NODE, nodes)).toEqual([4, 5, 1, 2]);
});

test("an automatic group grows to three as nodes join", () => {
  const state = groupOn([2], { wanted: AUTO_REPLICAS });
  expect(plan(state, nodesOf("up", "up"))).toEqual([1, 2]);
  expect(plan(state, fourUp)).toHaveLength(3);
  expect(plan(state, fourUp)).toContain(2);
});

test("a replica that is only down is not replaced", () => {
  expect(planReplicas(groupOn([1, 2, 3]), nodesOf("up", "down", "up", "up"))).toEqual([1, 2, 3]);
});

test("a draining node gives up a replica only if another node can take it", () => {
  expect(planReplicas(groupOn([1, 2, 3]), nodesOf("up", "draining", "up", "up"))).toEqual([1, 4, 3]);
  expect(planReplicas(groupOn([1, 2, 3]), nodesOf("up", "draining", "up", "down"))).toEqual([1, 2, 3]);
});

test("a leaving node makes an automatic group shrink", () => {
  expect(plan(groupOn([1, 2, 3], { wanted: AUTO_REPLICAS }), nodesOf("leaving", "up", "up"))).toEqual([2, 3]);
});

test("a lower count keeps the leader, then those in sync", () => {
  const state = groupOn([1, 2, 3], { leader: 3, isr: [2, 3] });
  expect(plan({ ...state, wanted: 2 }, fourUp)).toEqual([2, 3]);
  expect(plan({ ...state, wanted: 1 }, fourUp)).toEqual([3]);
});

test("a move whose newcomer dies falls back on the old replica", () => {
  expect(plan(groupOn([1, 2], { target: [1, 3] }), nodesOf("up", "up", "down"))).toEqual([1, 2]);
});

test("a node is named once, even if too few are up for the count", () => {
  const state = groupOn([1, 2], { wanted: 3, target: [1, 3, 4] });
  expect(plan(state, nodesOf("up", "up", "down", "down"))).toEqual([1, 2]);
});

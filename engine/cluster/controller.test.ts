import { expect, test, vi } from "vitest";
import { Controller, controllerOf, holds, planGroup } from "./controller";
import { NO_LEADER } from "./group-state";
import { groupOn, nodesOf } from "./testing/states";

const fourUp = nodesOf("up", "up", "up", "up");
const plan = (state, nodes = fourUp) => planGroup(state, nodes, 0, false);
const copied = { isr: [1, 2, 3, 4], incarnations: { 4: 4 } };

test("the live node with the lowest id is the controller", () => {
  expect(controllerOf(nodesOf("down", "draining", "up"))).toBe(2);
  expect(controllerOf(nodesOf("down"))).toBeUndefined();
});

test("a healthy group costs no write", () => {
  expect(plan(groupOn([1, 2, 3]))).toBeUndefined();
});

test("a leader that restarted within its lease is replaced", () => {
  expect(plan(groupOn([1, 2, 3]), nodesOf("restarted", "up", "up"))).toMatchObject({
    leader: 2,
    isr: [2, 3],
  });
});

test.each([
  ["down", "Node 2 is down"],
  ["restarted", "Node 2 restarted"],
  ["wiped", "Node 2 came back with an empty data folder"],
])("a follower that is %s leaves the ISR in the same epoch, and the cause is kept", (condition, cause) => {
  const next = plan(groupOn([1, 2, 3]), nodesOf("up", condition, "up"));
  expect(next).toMatchObject({ leaderEpoch: 0, isr: [1, 3], events: [{ kind: "shrink", cause }] });
});

test("an old replica goes only when the new one is in sync", () => {
  expect(plan(groupOn([1, 2, 3], { target: [1, 2, 4] }))).toBeUndefined();
  const next = plan(groupOn([1, 2, 3], { target: [1, 2, 4] }, copied));
  expect(next).toMatchObject({ replicas: [1, 2, 4], target: undefined, isr: [1, 2, 4] });
});

test("a move does not end with too few in sync to commit", () => {
  expect(plan(groupOn([1, 2, 3], { target: [4, 2, 3] }, { ...copied, isr: [1, 4] }))).toBeUndefined();
});

test("a leader that is to go hands over first", () => {
  const next = plan(groupOn([1, 2, 3], { target: [4, 2, 3] }, copied));
  expect(next).toMatchObject({ leader: 1, handTo: 4, replicas: [1, 2, 3] });
  expect(plan(next)).toBeUndefined();
});

test("a handover to a node that cannot take over is called off", () => {
  expect(plan(groupOn([1, 2, 3], { isr: [1, 3], handTo: 2 }))).toMatchObject({ handTo: undefined });
});

test("after an outage of the coordinator, a lapsed lease is not acted on at once", () => {
  const state = groupOn([2, 1, 3]);
  const writeGroup = vi.fn(() => new Promise(() => {}));
  const nodes = nodesOf("up", "down", "up");
  const coordinator = {
    nodeId: 1,
    reachable: false,
    nodes,
    groups: () => [state],
    stateOf: () => state,
    writeGroup,
  };
  const controller = new Controller(coordinator, () => 0);
  controller.tick();
  coordinator.reachable = true;
  controller.onChange({ groupIds: [], nodesChanged: true });
  for (let tick = 0; tick < 7; tick++) controller.tick();
  expect(writeGroup).not.toHaveBeenCalled();
  controller.tick();
  expect(writeGroup.mock.calls[0][0].state.leader).toBe(1);
});

test("a leaving node is not forgotten while a move may make it a safe replica, or has", () => {
  const moving = { target: [1, 2, 4] };
  const offline = { leader: NO_LEADER, isr: [] };
  expect(holds(groupOn([1, 2, 3], moving), 4)).toBe(true);
  expect(holds(groupOn([1, 2, 3], moving, copied, offline), 4)).toBe(true);
  expect(holds(groupOn([1, 2, 3], moving, offline), 4)).toBe(false);
});

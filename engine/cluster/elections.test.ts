import { expect, test } from "vitest";
import { elect, forceElection } from "./elections";
import { NO_LEADER } from "./group-state";
import { groupOn, nodesOf } from "./testing/states";

const whole = groupOn([1, 2, 3]);
const OFFLINE = { leader: NO_LEADER, isr: [] };
const offline = groupOn([1, 2, 3], OFFLINE);

test("the next replica in sync leads, in a new epoch", () => {
  const next = elect(whole, nodesOf("down", "up", "up"), 0, false);
  expect(next).toMatchObject({ leader: 2, leaderEpoch: 1, isr: [2, 3], eligible: [] });
  expect(next.recovery).toBeUndefined();
});

test.each(["stopping", "draining"])("a %s node leads only if no other can", (condition) => {
  expect(elect(whole, nodesOf("down", condition, "up"), 0, false).leader).toBe(3);
  expect(elect(whole, nodesOf("down", condition, "down"), 0, false).leader).toBe(2);
});

test("a replica that left while commits went on never leads", () => {
  const state = groupOn([1, 2, 3], { isr: [1, 2] });
  expect(elect(state, nodesOf("down", "down", "up"), 0, true)).toMatchObject({
    ...OFFLINE,
    eligible: [1, 2],
  });
});

test("one that left when nothing could commit any more does", () => {
  const state = groupOn([1, 2, 3], { isr: [1, 2] }, { isr: [1] });
  expect(elect(state, nodesOf("down", "up", "up"), 0, false)).toMatchObject({ leader: 2, isr: [2] });
});

test("a process that kept its memory goes before a restarted one", () => {
  expect(elect(whole, nodesOf("restarted", "restarted", "up"), 0, true)).toMatchObject({
    leader: 3,
    isr: [3],
  });
});

test("a restarted replica waits a while for one that may still have the memory data", () => {
  const nodes = nodesOf("restarted", "restarted", "down");
  expect(elect(offline, nodes, 0, false)).toBeUndefined();
  expect(elect(offline, nodes, 0, true)).toMatchObject({
    leader: 1,
    recovery: { epoch: 1, incarnation: 101 },
  });
});

test("a restarted replica does not lead while too few are up to commit", () => {
  expect(elect(offline, nodesOf("restarted", "down", "down"), 0, true)).toBeUndefined();
});

test("once all are back nobody waits, and a sound disk goes before a damaged one", () => {
  expect(elect(offline, nodesOf("damaged", "restarted", "restarted"), 0, false).leader).toBe(2);
});

test("a wiped disk never leads, even if it was the last", () => {
  expect(elect(groupOn([1]), nodesOf("wiped"), 0, true)).toMatchObject(OFFLINE);
});

test("a forced election starts above all lost offsets, and trusts no other replica", () => {
  const nodes = nodesOf("down", "down", "down", "up");
  const forced = forceElection(offline, nodes, 4, 77);
  expect(forced).toMatchObject({ leader: 4, isr: [4], eligible: [], floor: { offset: 2 ** 40, time: 77 } });
  expect(forceElection({ ...forced, ...OFFLINE }, nodes, 4, 78).floor.offset).toBe(2 ** 41);
});

test("no election is forced on a group that has a leader, or on a node that is down", () => {
  expect(() => forceElection(whole, nodesOf("up", "up", "up"), 2, 0)).toThrow("has a leader");
  expect(() => forceElection(offline, nodesOf("up", "down", "up"), 2, 0)).toThrow("is down");
});

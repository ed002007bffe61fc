import { expect, test } from "vitest";
import { groupOn, nodesOf } from "../testing/states";
import { Isr } from "./isr";

const MAX_LAG_TICKS = 8;
const FROZEN = { received: -1, held: -1 };
const upTo = (sequence) => ({ received: sequence, held: sequence });
const peer = (nodeId, incarnation = nodeId) => ({ nodeId, incarnation });

/** Node 1 leads three replicas. */
function lead(change = {}, nodes = nodesOf("up", "up", "up")) {
  return new Isr(groupOn([1, 2, 3], change), MAX_LAG_TICKS, nodes);
}

test("a member not heard from in this epoch holds every commit back", () => {
  const isr = lead();
  isr.onAck(peer(2), 9, 7, 0);
  expect(isr.watermarks).toEqual(FROZEN);
  isr.onAck(peer(3), 8, 8, 0);
  expect(isr.watermarks).toEqual({ received: 8, held: 7 });
});

test("nothing commits below the minimum ISR", () => {
  expect(lead({ isr: [1] }).watermarks).toEqual(FROZEN);
});

test("what a member confirmed counts neither in its next session nor for its next process", () => {
  const isr = lead({ isr: [1, 2] });
  isr.onAck(peer(2), 5, 5, 0);
  isr.onSessionEnded(peer(2));
  isr.onAck(peer(2, 102), 9, 9, 0);
  expect(isr.watermarks).toEqual(FROZEN);
});

test("a removal counts only once it is stored", () => {
  const isr = lead();
  isr.onAck(peer(2), 5, 5, 0);
  for (let tick = 0; tick <= MAX_LAG_TICKS; tick++) isr.tick(5);
  const shrunk = isr.nextChange(FROZEN, 0);
  expect(shrunk.isr).toEqual([1, 2]);
  isr.propose(shrunk);
  expect(isr.watermarks).toEqual(FROZEN);
  isr.update({ ...shrunk, version: 1 });
  expect(isr.watermarks).toEqual(upTo(5));
});

test("an addition counts from its proposal until the version moves on, even if its session ends", () => {
  const isr = lead({ isr: [1, 2] });
  isr.onAck(peer(2), 9, 9, 0);
  isr.onAck(peer(3), 5, 5, 0);
  isr.propose(isr.nextChange(upTo(5), 0));
  isr.onSessionEnded(peer(3));
  isr.update(isr.state);
  expect(isr.watermarks).toEqual(FROZEN);
  expect(isr.isTrusted(3)).toBe(true);
  isr.update({ ...isr.state, version: 1 });
  expect(isr.watermarks).toEqual(upTo(9));
  expect(isr.isTrusted(3)).toBe(false);
});

test("a follower joins only with all that is committed, in memory and on disk", () => {
  const isr = lead({ isr: [1, 2] });
  isr.onAck(peer(3), 6, 4, 0);
  expect(isr.nextChange({ received: 7, held: 4 }, 0)).toBeUndefined();
  expect(isr.nextChange({ received: 6, held: 5 }, 0)).toBeUndefined();
  expect(isr.nextChange({ received: 6, held: 4 }, 0).isr).toEqual([1, 2, 3]);
});

test.each(["down", "restarted", "stopping"])("a process whose node is %s does not join", (condition) => {
  const isr = lead({ isr: [1, 2] }, nodesOf("up", "up", condition));
  isr.onAck(peer(3), 5, 5, 0);
  expect(isr.nextChange(upTo(5), 0)).toBeUndefined();
});

test("a follower that is always a tick behind stays, and so does an idle one", () => {
  const isr = lead({ isr: [1, 2] });
  for (let tick = 0; tick < 6 * MAX_LAG_TICKS; tick++) {
    const sequence = Math.min(tick, 3 * MAX_LAG_TICKS);
    if (sequence === tick) isr.onAck(peer(2), sequence, sequence, 0);
    isr.tick(Math.min(sequence + 1, 3 * MAX_LAG_TICKS));
    expect(isr.nextChange(upTo(sequence), 0)).toBeUndefined();
  }
});

test("a follower joins only when it has seen the state that its admission replaces", () => {
  const isr = lead({ isr: [1, 2] });
  isr.update({ ...isr.state, version: 7 });
  isr.onAck(peer(3), 5, 5, 6);
  expect(isr.nextChange(upTo(5), 0)).toBeUndefined();
  isr.onAck(peer(3), 5, 5, 7);
  expect(isr.nextChange(upTo(5), 0).isr).toEqual([1, 2, 3]);
});

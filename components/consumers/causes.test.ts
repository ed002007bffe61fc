import { expect, test } from "vitest";
import { causeInGroup, causeInQueue } from "./causes";

const PACE = { producedPerSecond: 100, consumedPerSecond: 60 };

/** Each partition is its member, or null, and how many seconds it is behind. A second is ten messages. */
function groupOf(partitions, idleMembers = []) {
  const ids = [...new Set([...partitions.flatMap(([id]) => id ?? []), ...idleMembers])];
  const rows = partitions.map(([memberId, secondsBehind]) => ({
    topic: "t",
    memberId,
    secondsBehind,
    lag: 10 * secondsBehind,
  }));
  return {
    ...PACE,
    state: "stable",
    members: ids.map((id) => ({ memberId: id, clientId: id, instanceId: null, clientHost: "h" })),
    partitions: rows,
    lag: rows.reduce((sum, { lag }) => sum + lag, 0),
    secondsBehind: Math.max(...rows.map((row) => row.secondsBehind)),
  };
}

test.each([
  [
    "keeps up",
    groupOf([
      ["a", 0],
      ["b", 6],
    ]),
    undefined,
  ],
  [
    "has a slow member",
    groupOf([
      ["a", 5],
      ["b", 95],
    ]),
    /slow member is b on h: 1 minute behind, with 95% of the lag/,
  ],
  [
    "is behind as a whole",
    groupOf([
      ["a", 50],
      ["a", 55],
      ["b", 95],
    ]),
    /No one member.*100\/s.*60\/s.*for 1 more member\./,
  ],
  ["has idle members", groupOf([["a", 50]], ["b", "c"]), /No one member.*need more partitions/],
  [
    "has left a topic",
    groupOf([
      ["a", 1],
      [null, 900],
    ]),
    /no member reads, of t/,
  ],
  ["has stopped", { ...groupOf([[null, 900]]), consumedPerSecond: 0 }, /no members/],
])("a group that %s", (_, group, cause) => {
  expect(causeInGroup(group)).toEqual(cause && expect.stringMatching(cause));
});

const queueOf = (...consumers) => ({
  lag: { ...PACE, secondsBehind: 30 },
  consumers: consumers.map(([label, unacked, ackedPerSecond]) => ({
    label,
    unacked,
    ackedPerSecond,
    active: true,
  })),
});

test.each([
  [
    "a consumer that is slower than the rest",
    queueOf(["a", 10, 50], ["b", 10, 2]),
    /slow consumer is b, with 10/,
  ],
  [
    "a consumer that sits on the last messages",
    queueOf(["a", 0, 0], ["b", 3, 0]),
    /slow consumer is b, with 3/,
  ],
  ["too few consumers", queueOf(["a", 10, 30], ["b", 10, 30]), /No one consumer/],
])("a queue with %s", (_, queue, cause) => {
  expect(causeInQueue(queue)).toMatch(cause);
});

import { expect, test } from "vitest";
import { foldEvents } from "./fold-events";
import { groupOn } from "./testing/groups";

const event = (time, kind, cause, leader = 1, isr = [1, 2]) => ({
  time,
  kind,
  cause,
  leader,
  leaderEpoch: 1,
  isr,
});

const fold = async (...histories) =>
  (await foldEvents(histories.map((events, id) => groupOn(id, [1, 2, 3], { events })))).map(
    ({ time, kind, groupIds, leaders, isr }) => ({
      time,
      kind,
      groups: groupIds.size,
      leaders: [...leaders],
      isr,
    }),
  );

test("a failover of 10,000 groups over several seconds is one row", async () => {
  const histories = Array.from({ length: 10_000 }, (_, id) => [
    event(0, "created", "A topic was made"),
    event(50_000 + id, "election", "Node 3 is down", 1 + (id % 2)),
  ]);
  expect(await fold(...histories)).toEqual([
    { time: 50_000, kind: "election", groups: 10_000, leaders: [1, 2], isr: [1, 2] },
  ]);
});

test("a replica that flaps shows each time, newest first", async () => {
  const flapping = [
    event(0, "shrink", "Slow"),
    event(1_000, "expand", "Back"),
    event(2_000, "shrink", "Slow"),
  ];
  expect(await fold(flapping, flapping)).toMatchObject([
    { time: 2_000, kind: "shrink", groups: 2 },
    { time: 1_000, kind: "expand", groups: 2 },
    { time: 0, kind: "shrink", groups: 2 },
  ]);
});

test("events with another cause, or far apart, stay apart, and differing ISRs are not shown as one", async () => {
  const rows = await fold(
    [event(0, "shrink", "Slow")],
    [event(1, "shrink", "Slow", 1, [1, 4])],
    [event(2, "shrink", "Down")],
    [event(60_000, "shrink", "Slow")],
  );
  expect(rows).toMatchObject([{ time: 60_000 }, { time: 2, groups: 1 }, { time: 0, groups: 2, isr: null }]);
});

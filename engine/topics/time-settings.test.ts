import { expect, test } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { consume, createPartition, partitionOf, send } from "../testing/messages";

async function setUp(settings) {
  const clock = { time: 1_000_000 };
  const options = { now: () => clock.time };
  const broker = await openTestBroker(options);
  const partition = await createPartition(broker, { name: "t", storage: "segment", settings });
  async function valuesAfter(ms) {
    clock.time += ms;
    await broker.runUpkeep();
    return (await consume(partition)).map(({ value }) => value);
  }
  return { broker, options, clock, partition, valuesAfter };
}

test("segmentMs starts a new file at the first append after that age, also after a restart", async () => {
  const { broker, options, clock, partition } = await setUp({ segmentMs: 1000 });
  for (const stepMs of [0, 600, 400, 999]) {
    clock.time += stepMs;
    await send(partition, { value: "v" });
  }
  const again = partitionOf(await restart(broker, options), "t");
  clock.time += 1000;
  await send(again, { value: "v" });
  expect((await again.spans[0].log.segments(0, 10)).map(({ startOffset }) => startOffset)).toEqual([0, 2, 4]);
});

test("compaction leaves records alone for the minimum lag, and then comes back for them", async () => {
  const { partition, valuesAfter } = await setUp({ cleanupPolicy: "compact", minCompactionLagMs: 60_000 });
  for (const value of ["old", "new"]) await send(partition, { key: "k", value });
  expect(await valuesAfter(59_000)).toEqual(["old", "new"]);
  expect(await valuesAfter(61_000)).toEqual(["new"]);
});

test.each([
  [-1, ["old", "new"]],
  [1000, ["new"]],
])(
  "a maximum lag of %i decides whether a pass has come after a second",
  async (maxCompactionLagMs, values) => {
    const { partition, valuesAfter } = await setUp({ cleanupPolicy: "compact", maxCompactionLagMs });
    for (const value of ["old", "new"]) await send(partition, { key: "k", value });
    expect(await valuesAfter(1000)).toEqual(values);
  },
);

import { expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { Metrics } from "../../metrics/metrics";
import { groupClient } from "../../protocols/kafka/groups/testing/group-client";
import { batchOf, startKafka } from "../../protocols/kafka/testing/kafka-fixture";
import { directProducer } from "../../topics/transactions/testing/batches";
import { adminOf } from "../testing/admins";
import { PartitionProbes } from "./partition-probes";

/** Partition 0 of "t" holds ten messages, with timestamps from 1000 in steps of 10. Partition 1 is empty. */
async function setUp() {
  const kafka = await startKafka({ partitions: 2 });
  const { groups } = kafka.listener.services;
  const repeat = vi.spyOn(groups, "repeat").mockImplementation(() => {});
  const admin = adminOf(kafka.broker, new Metrics(0), { groups });
  const timestamps = Array.from({ length: 10 }, (_, at) => 1000 + 10 * at);
  await kafka.client.produce("t", batchOf(timestamps.map(String), { timestamps }));
  return { ...kafka, admin, group: groupClient(kafka.client), sample: repeat.mock.calls[0][2] };
}

test("a group that has only markers and aborted records before it is no time behind", async () => {
  const { admin, group, broker, topic } = await setUp();
  const producer = directProducer(() => broker.topics.partition(topic, 0), 1);
  for (const commits of [true, false]) await Promise.all([producer.send("x"), producer.end(commits)]);
  await group.commit(11);
  await expect.poll(async () => (await admin.getConsumerGroup({ id: "g" })).secondsBehind).toBe(0);
  await group.commit(10);
  await expect.poll(async () => (await admin.getConsumerGroup({ id: "g" })).secondsBehind).toBeGreaterThan(0);
});

test("a group shows its members, and its lag by the broker's clock", async () => {
  const { admin, group, broker, topic } = await setUp();
  await expect(admin.getConsumerGroup({ id: "g" })).rejects.toMatchObject({ code: "GROUP_NOT_FOUND" });
  await group.commit(4);
  await group.joinConsumer({ instanceId: "i" });
  const view = await admin.getConsumerGroup({ id: "g" });
  expect(view).toMatchObject({
    state: "stable",
    protocol: "consumer",
    lag: 6,
    topics: ["t"],
    members: [{ instanceId: "i", clientId: "test", assignment: [{ topic: "t", partitions: [0, 1] }] }],
    partitions: [
      { offset: 4, endOffset: 10, lag: 6, memberId: "m" },
      { offset: null, endOffset: 0, lag: null, memberId: "m" },
    ],
  });
  expect(view.secondsBehind).toBeLessThan(600);
  await broker.topics.partition(topic, 0).deleteBefore(7);
  expect((await admin.getConsumerGroup({ id: "g" })).lag).toBe(3);
});

test("the list pages in order of id, and filters by search, state and topic", async () => {
  const { admin, client, broker } = await setUp();
  await broker.topics.create({ name: "other" });
  const ids = ["", ...Array.from({ length: 60 }, (_, at) => `G${at}`)];
  for (const id of ids) await groupClient(client, id).commit(1);
  await groupClient(client, "G7").joinConsumer({ topicNames: ["other"] });
  const listed = [];
  for (let cursor: string | undefined, limit = 1; cursor !== null; limit++) {
    const page = await admin.listConsumerGroups({ limit, cursor });
    expect(page).toMatchObject({ total: 61, incomplete: false });
    listed.push(...page.items.map(({ id }) => id));
    cursor = page.nextCursor;
  }
  expect(listed).toEqual(ids.sort());
  const find = async (filter) => (await admin.listConsumerGroups({ limit: 9, ...filter })).items;
  expect(await find({ search: "g7" })).toMatchObject([{ id: "G7", lag: 9, topics: ["other", "t"] }]);
  expect(await find({ state: "stable" })).toMatchObject([{ id: "G7" }]);
  expect(await find({ topic: "other" })).toMatchObject([{ id: "G7", lag: null }]);
});

test.each([
  [{ to: "earliest" }, [0, 0], { replayed: 4, warnings: [] }],
  [{ to: "latest" }, [10, 0], { skipped: 6 }],
  [{ to: "time", time: 1055 }, [6, 0], { skipped: 2 }],
  [{ to: "time", time: 9999 }, [10, 0], { skipped: 6 }],
  [
    { to: "shift", shift: -1 },
    [3],
    { warnings: [expect.stringMatching(/no offset to shift in 1 partition/)] },
  ],
  [
    { to: "exact", offset: 99, topic: "t", partitions: [0] },
    [10],
    { warnings: [expect.stringMatching(/nearest/)] },
  ],
])("a reset %j does what its preview showed", async (request, offsets, outcome) => {
  const { admin, group } = await setUp();
  await group.commit(4);
  const preview = await admin.resetConsumerGroup({ id: "g", ...request, dryRun: true });
  expect(preview).toMatchObject({ ...outcome, partitions: offsets.map((to) => ({ to })) });
  expect(await group.offsets()).toEqual({ "t/0": 4 });
  expect(await admin.resetConsumerGroup({ id: "g", ...request })).toEqual({ ...preview, dryRun: false });
  expect(Object.values(await group.offsets())).toEqual(offsets);
});

test("a reset or a deletion that is unclear, or under a member's feet, changes nothing", async () => {
  const { admin, group } = await setUp();
  await group.commit(4);
  const reset = (request) => admin.resetConsumerGroup({ id: "g", to: "latest", ...request });
  await expect(reset({ to: "shift" })).rejects.toThrow(/shift: required/);
  await expect(reset({ offset: 1 })).rejects.toThrow(/offset: only when/);
  await expect(reset({ partitions: [0] })).rejects.toThrow(/topic: required/);
  await expect(reset({ topic: "t", partitions: [0, 2] })).rejects.toMatchObject({
    code: "PARTITION_NOT_FOUND",
  });
  await group.joinConsumer();
  expect((await reset({ dryRun: true })).warnings).toEqual([expect.stringMatching(/1 active member/)]);
  await expect(reset({})).rejects.toMatchObject({ code: "OPERATION_REFUSED" });
  await expect(admin.deleteConsumerGroup({ id: "g" })).rejects.toMatchObject({ code: "OPERATION_REFUSED" });
  await group.joinConsumer({ memberEpoch: -1 });
  expect((await admin.deleteConsumerGroup({ id: "g", dryRun: true })).removes).toEqual({ offsets: 1 });
  expect(await group.offsets()).toEqual({ "t/0": 4 });
  await admin.deleteConsumerGroup({ id: "g" });
  expect(await group.offsets()).toEqual({});
});

test("a shift that loses its coordinator halfway is neither repeated nor reported as safe to repeat", async () => {
  const { admin, group, broker, topic } = await setUp();
  await group.commit(4);
  const append = vi
    .spyOn(Object.getPrototypeOf(broker.topics.partition(topic, 0)), "append")
    .mockImplementationOnce((_batch, _protocol, listener) =>
      listener.onAppendFailed(0, new BrokerError("NOT_LEADER", "Deposed")),
    );
  onTestFinished(() => append.mockRestore());
  await expect(admin.resetConsumerGroup({ id: "g", to: "shift", shift: 1 })).rejects.toMatchObject({
    code: "OUTCOME_UNKNOWN",
  });
  expect(append).toHaveBeenCalledOnce();
});

test("samples give the pace and the time to catch up, and a reset is not consumption", async () => {
  const { admin, group, sample } = await setUp();
  const start = Date.now();
  const sampleAt = async (seconds) => {
    const clock = vi.spyOn(Date, "now").mockReturnValue(start + seconds * 1000);
    const sampling = sample();
    clock.mockRestore();
    await sampling;
  };
  for (const step of [0, 1, 2]) {
    await group.commit(step);
    await sampleAt(5 * step);
  }
  expect(await admin.getConsumerGroup({ id: "g" })).toMatchObject({
    recentLag: [10, 9, 8],
    consumedPerSecond: 0.2,
    secondsToCatchUp: 40,
  });
  await admin.resetConsumerGroup({ id: "g", to: "shift", shift: 5 });
  await sampleAt(15);
  expect((await admin.consumerGroupHistory({ id: "g", range: "5m" })).at(-1)).toMatchObject({
    lag: 3,
    consumedPerSecond: 0,
  });
});

test("the offsets that a restore skipped are not consumption", async () => {
  const { admin, group, sample } = await setUp();
  const gaps = [[10, 1e12]];
  const range = { startOffset: 0, endOffset: 1e12 + 5, gaps };
  const rangesOf = vi
    .spyOn(PartitionProbes.prototype, "rangesOf")
    .mockImplementation(async (keys) => new Map([...keys].map((key) => [key, range])));
  onTestFinished(() => rangesOf.mockRestore());
  const start = Date.now();
  for (const [step, offset] of [8, 1e12 + 3].entries()) {
    await group.commit(offset);
    const clock = vi.spyOn(Date, "now").mockReturnValue(start + step * 5000);
    const sampling = sample();
    clock.mockRestore();
    await sampling;
  }
  expect((await admin.consumerGroupHistory({ id: "g", range: "5m" })).at(-1)).toMatchObject({
    lag: 2,
    consumedPerSecond: 1,
  });
});

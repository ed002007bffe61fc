import { describe, expect, test } from "vitest";
import { Metrics } from "../metrics/metrics";
import { openTestBroker } from "../testing/broker";
import { adminOf } from "./testing/admins";

async function setUp() {
  const metrics = new Metrics(0);
  const broker = await openTestBroker({ traffic: metrics });
  const admin = adminOf(broker, metrics);
  let second = 0;
  return {
    admin,
    tick: () => metrics.closeSecond(++second),
    publish: (name: string, count: number) =>
      admin.publish({ name, messages: Array(count).fill({ value: "v" }) }),
  };
}

const namesOf = ({ items }) => items.map(({ name }) => name);

describe("a dry run", () => {
  test("of a creation shows what the real one makes, and makes nothing", async () => {
    const { admin } = await setUp();
    const request = { name: "t", partitions: 2, retentionMs: undefined };
    const planned = await admin.createTopic({ ...request, dryRun: true });
    await expect(admin.getTopic(request)).rejects.toMatchObject({ code: "TOPIC_NOT_FOUND" });
    const made = await admin.createTopic(request);
    const partitions = made.partitions.map((partition) => ({
      ...partition,
      group: 0,
      leaderEpoch: expect.any(Number),
    }));
    expect(planned).toEqual({ ...made, partitions, dryRun: true, createdAt: expect.any(Number) });
  });

  test("of a change or a deletion says what would go, and keeps it", async () => {
    const { admin, publish } = await setUp();
    await admin.createTopic({ name: "t", storage: "kv" });
    for (let batch = 0; batch < 4; batch++) await publish("t", 5);
    const before = await admin.getTopic({ name: "t" });

    const changed = await admin.updateTopic({
      name: "t",
      retentionBytes: before.bytes / 2,
      partitions: 2,
      dryRun: true,
    });
    expect(changed).toMatchObject({
      retentionBytes: before.bytes / 2,
      partitions: [{ endOffset: 20 }, { endOffset: 0 }],
    });
    expect(changed.removes).toEqual({ messages: 10, bytes: before.bytes / 2 });
    expect((await admin.deleteTopic({ name: "t", dryRun: true })).removes).toEqual({
      messages: 20,
      bytes: before.bytes,
    });
    expect(await admin.getTopic({ name: "t" })).toEqual(before);
  });
});

test.each([
  [{}, { storage: "memory" }, [/restart loses/]],
  [{}, { flush: "interval" }, [/power cut/]],
  [{ cleanupPolicy: "compact" }, { storage: "memory" }, [/restart loses/, /tombstones/]],
  [{ storage: "memory" }, { cleanupPolicy: "compact" }, [/tombstones/, /newest message of each key/]],
  [{}, { partitions: 2 }, [/key can move/]],
  [{ storage: "memory" }, { retentionMs: -1 }, []],
  [{ storage: "memory", flush: "interval" }, { storage: "kv" }, [/power cut/]],
  [{}, { storage: "kv" }, []],
])("changing %j by %j warns of %s", async (created, change, warnings) => {
  const { admin } = await setUp();
  await admin.createTopic({ name: "t", ...created });
  expect((await admin.updateTopic({ name: "t", ...change })).warnings).toEqual(
    warnings.map((text) => expect.stringMatching(text)),
  );
});

test("replicas is automatic unless a count is given", async () => {
  const { admin } = await setUp();
  expect(await admin.createTopic({ name: "t" })).toMatchObject({ replicas: 1, autoReplicas: true });
  for (const [replicas, autoReplicas] of [
    [1, false],
    ["auto", true],
  ]) {
    expect(await admin.updateTopic({ name: "t", replicas })).toMatchObject({
      replicas: 1,
      autoReplicas,
      warnings: [],
    });
  }
  for (const replicas of [-1, 0, 2]) {
    await expect(admin.updateTopic({ name: "t", replicas })).rejects.toMatchObject({
      code: "INVALID_REPLICAS",
    });
  }
});

test("lists page by name or by rate, under the same filters", async () => {
  const { admin, publish, tick } = await setUp();
  for (const [name, count] of Object.entries({ "a/1": 5, "a/2": 30, "a/3": 10, "a/idle": 0, b: 20 })) {
    await admin.createTopic({ name, storage: name === "a/3" ? "memory" : "kv" });
    if (count > 0) await publish(name, count);
  }
  tick();
  const pagesOf = async (request) => {
    const pages = [await admin.listTopics({ ...request, limit: 2 })];
    while (pages.at(-1).nextCursor)
      pages.push(await admin.listTopics({ ...request, limit: 2, cursor: pages.at(-1).nextCursor }));
    return [pages[0].total, ...pages.map(namesOf)];
  };
  expect(await pagesOf({ health: "healthy" })).toEqual([5, ["a/1", "a/2"], ["a/3", "a/idle"], ["b"]]);
  expect(await pagesOf({ sort: "rate" })).toEqual([4, ["a/2", "b"], ["a/3", "a/1"]]);
  expect(await pagesOf({ sort: "rate", search: "A/", engine: "kv" })).toEqual([2, ["a/2", "a/1"]]);
  expect(await pagesOf({ health: "failed" })).toEqual([0, []]);

  const { nextCursor: cursor } = await admin.listTopics({ limit: 1 });
  await expect(admin.listTopics({ limit: 1, sort: "rate", cursor })).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
  });
  expect(await admin.getTopic({ name: "b" })).toMatchObject({ rates: { messagesIn: 4 }, sparkline: [20] });
  expect(await admin.getTopic({ name: "a/idle" })).toMatchObject({ rates: { messagesIn: 0 }, sparkline: [] });
});

test("a kv topic earns its hint by staying busy, and loses it on segment", async () => {
  const { admin, publish, tick } = await setUp();
  await admin.createTopic({ name: "t", storage: "kv" });
  for (let second = 0; second < 45; second++) {
    expect((await admin.getTopic({ name: "t" })).hint).toBeNull();
    await publish("t", 1000);
    tick();
  }
  expect((await admin.getTopic({ name: "t" })).hint).toMatch(/segment/);
  expect((await admin.updateTopic({ name: "t", storage: "segment" })).hint).toBeNull();
});

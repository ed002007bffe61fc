import { expect, test } from "vitest";
import { Site } from "../mirror/testing/site";
import { openTestBroker, restart } from "../testing/broker";

const SETTINGS = [{ localRetentionMs: 0 }, { localRetentionBytes: 1024 }, { lake: true }];

test("each needs a mirror, but its default does not", async () => {
  const { topics } = await openTestBroker();
  const defaults = { localRetentionMs: -1, localRetentionBytes: -1, lake: false };
  const topic = await topics.create({ name: "t", settings: defaults });
  for (const settings of SETTINGS) {
    expect(() => topics.plan({ name: "u", settings })).toThrow(/must run with --mirror/);
    expect(() => topics.planChange(topic, { settings })).toThrow(/must run with --mirror/);
  }
});

test("what could not act is refused, whichever half comes last", async () => {
  const { topics } = await new Site().serve();
  const plan = (storage, settings) => () => topics.plan({ name: "u", storage, settings });
  expect(plan("kv", { localRetentionMs: 1 })).toThrow(/only on segment. Its storage is kv/);
  expect(plan("memory", { lake: true })).toThrow(/segment or kv/);
  expect(plan("segment", { localRetentionBytes: 1, cleanupPolicy: "compact,delete" })).toThrow(/compaction/);
  expect(plan("segment", { localRetentionMs: -2 })).toThrow(/from -1/);
  const topic = await topics.create({ name: "t", settings: { localRetentionMs: 1, lake: true } });
  expect(() => topics.planChange(topic, { settings: { cleanupPolicy: "compact" } })).toThrow(/compaction/);
  expect(() => topics.planChange(topic, { storage: "memory" })).toThrow(/segment or kv/);
  expect(topics.planChange(topic, { storage: "kv" }).settings.localRetentionMs).toBe(1);
});

test("they are stored, and a node that has lost its flag can still change the topic", async () => {
  const broker = await new Site().serve();
  const settings = Object.assign({}, ...SETTINGS);
  await broker.topics.create({ name: "t", settings });
  const { topics } = await restart(broker);
  const topic = topics.find("t");
  expect([...topics.lakeTopics]).toEqual([topic]);
  await topics.change(topic, { settings: { ...settings, retentionMs: 5 } });
  expect(topic.settings).toMatchObject({ ...settings, retentionMs: 5 });
  await topics.change(topic, { settings: { lake: false } });
  expect(topics.lakeTopics.size).toBe(0);
});

import { expect, test } from "vitest";
import { Site } from "../../../mirror/testing/site";
import { maxTimestampOf } from "../../../records/batch-header";
import { recordsOf } from "../../../records/read-records";
import { restart } from "../../../testing/broker";
import { ERROR } from "../errors";
import { batchOf, startKafka } from "../testing/kafka-fixture";
import { describeTopicConfigs } from "./describe-topic";

const TOPIC = { type: 2, name: "t" };
const listOf = (values) =>
  Object.entries(values).map(([name, value]) => ({ name, value, operation: value === null ? 1 : 0 }));
const setAmong = (configs) =>
  Object.fromEntries(configs.filter(({ source }) => source === 1).map(({ name, value }) => [name, value]));

async function alter(client, values, api = "IncrementalAlterConfigs") {
  return (await client.call(api, { resources: [{ ...TOPIC, configs: listOf(values) }] })).resources[0];
}

const described = async (client) =>
  (await client.call("DescribeConfigs", { resources: [TOPIC], includeDocumentation: true })).resources[0]
    .configs;

test("what was set is described as it was given, after a restart too", async () => {
  const { broker, client, listener } = await startKafka();
  const given = {
    "retention.ms": "604800000",
    "retention.bytes": "9223372036854775807",
    "cleanup.policy": "delete,compact",
    "segment.ms": "5000",
    "compression.type": "zstd",
  };
  expect((await alter(client, given)).errorCode).toBe(0);
  const configs = await described(client);
  expect(setAmong(configs)).toEqual(given);
  expect(configs.find(({ name }) => name === "compression.type").documentation).toMatch(/no effect/);
  await listener.close();
  const again = await restart(broker);
  expect(setAmong(describeTopicConfigs(again, again.topics.find("t")))).toEqual(given);
});

test("local retention is only remembered without a mirror, and acts once it is set with one", async () => {
  const { broker, topic, client, listener } = await startKafka();
  const given = { "local.retention.ms": "3600000", "local.retention.bytes": "-1" };
  expect((await alter(client, given)).errorCode).toBe(0);
  expect(setAmong(await described(client))).toEqual(given);
  for (const name of ["remote.storage.enable", "lake.enable"])
    expect((await alter(client, { [name]: "true" })).errorMessage).toMatch(/--mirror/);
  expect(topic.settings.localRetentionMs).toBe(-1);
  await listener.close();
  await broker.close();

  const mirror = { url: new Site().url, sync: false };
  const later = await startKafka({ name: "u" }, { dataDir: broker.dataDir, mirror });
  expect(setAmong(await described(later.client))).toEqual({ "local.retention.bytes": "-1" });
  const all = { ...given, "remote.storage.enable": "true", "lake.enable": "true" };
  expect((await alter(later.client, all)).errorCode).toBe(0);
  expect(setAmong(await described(later.client))).toEqual(all);
  const { settings } = later.broker.topics.find("t");
  expect(settings).toMatchObject({ localRetentionMs: 3_600_000, localRetentionBytes: -1, lake: true });
});

test("a setting that is changed by other means is described as it now is", async () => {
  const { broker, topic, client } = await startKafka();
  await alter(client, { "retention.ms": "604800000" });
  await broker.topics.change(topic, { settings: { retentionMs: 5000 } });
  expect(setAmong(await described(client))).toEqual({ "retention.ms": "5000" });
  await alter(client, { "retention.ms": null });
  expect(setAmong(await described(client))).toEqual({});
});

test("everything that is described can be set again, as a tool that copies topics does", async () => {
  const { client } = await startKafka({ storage: "memory" });
  const configs = await described(client);
  const { topics } = await client.call("CreateTopics", { topics: [{ name: "copy", configs }] });
  const valuesOf = (list) => list.map(({ name, value }) => [name, value]);
  expect(valuesOf(topics[0].configs)).toEqual(valuesOf(configs));
});

test("replacing all configs leaves the engine and the flush mode alone", async () => {
  const { client } = await startKafka({
    storage: "kv",
    settings: { flush: "interval", retentionBytes: 1000 },
  });
  await alter(client, { preallocate: "true" });
  await alter(client, { "retention.ms": "1" }, "AlterConfigs");
  expect(setAmong(await described(client))).toEqual({
    "retention.ms": "1",
    "storage.engine": "kv",
    "storage.flush": "interval",
  });
});

test("changes of different configs at the same time all hold", async () => {
  const { client, dial } = await startKafka();
  const given = { preallocate: "true", "segment.jitter.ms": "5", "retention.ms": "7" };
  await Promise.all(Object.entries(given).map(([name, value]) => alter(dial(), { [name]: value })));
  expect(setAmong(await described(client))).toEqual(given);
});

test("one bad config changes nothing", async () => {
  const { client } = await startKafka();
  expect(
    await alter(client, { "retention.ms": "1", "storage.engine": "memory", "flush.ms": "0" }),
  ).toMatchObject({
    errorCode: ERROR.INVALID_CONFIG,
    errorMessage: expect.stringMatching(/flush.ms=0 needs/),
  });
  expect(setAmong(await described(client))).toEqual({});
});

test.each(["none", "gzip"])(
  "with LogAppendTime, records get the broker's time from every protocol (%s)",
  async (compression) => {
    const { broker, topic, client } = await startKafka();
    await alter(client, { "message.timestamp.type": "LogAppendTime" });
    const before = Date.now();
    const { logAppendTimeMs } = await client.produce(
      "t",
      batchOf(["a", "b"], { timestamps: [5, 2 ** 42], compression }),
    );
    expect(logAppendTimeMs).toBeGreaterThanOrEqual(before);
    const { records } = await client.fetch("t", 0);
    expect((await recordsOf(records)).map(({ timestamp }) => timestamp)).toEqual([
      logAppendTimeMs,
      logAppendTimeMs,
    ]);

    const partition = broker.topics.partition(topic, 0);
    expect(await partition.findByTime(before)).toEqual({ offset: 0, timestamp: logAppendTimeMs });
    await broker.topics.publish(partition, [{ key: null, value: null, headers: [], timestamp: 5 }], "http");
    expect(maxTimestampOf((await client.fetch("t", 2)).records)).toBeGreaterThanOrEqual(logAppendTimeMs);
  },
);

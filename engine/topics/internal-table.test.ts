import { expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../common/errors";
import { silentLogger } from "../common/logger";
import { openTestBroker, restart } from "../testing/broker";
import { readEntries } from "./internal/read-entries";
import { InternalTable } from "./internal-table";

const DAY_MS = 24 * 60 * 60 * 1000;

function tableOf(broker, shardCount = 1) {
  const restore = (entries, writer) => ({ entries, writer, close: vi.fn() });
  const table = new InternalTable(broker, silentLogger, { name: "t", shardCount, restore });
  onTestFinished(() => table.close());
  return table;
}

const put = (key, text) => [key, Buffer.from(text)] as const;
const partitionOf = (broker) => broker.topics.partition(broker.topics.find("t", "internal"), 0);

test("a table is made on first use, hidden from clients, and loads at a start without being asked", async () => {
  const broker = await openTestBroker();
  const table = tableOf(broker, 4);
  expect([table.shards, broker.topics.find("t", "internal")]).toEqual([[], undefined]);

  const keys = ["a", "b", "c", "d", "e", "f"];
  await Promise.all(keys.map(async (key) => (await table.stateOf(key)).writer.write([put(key, key)])));
  expect(broker.topics.count).toBe(0);
  await table.close();
  await expect(table.stateOf("a")).rejects.toMatchObject({ code: "NOT_LEADER" });

  const reopened = tableOf(await restart(broker), 4);
  await expect.poll(() => reopened.states().length).toBe(4);
  for (const key of keys) expect(String(reopened.loadedStateOf(key).entries.get(key))).toBe(key);
});

test("the writes of one turn share a batch, with each key's last value", async () => {
  const broker = await openTestBroker();
  const { writer } = await tableOf(broker).stateOf("");
  writer.write([put("a", "1"), put("b", "1")]);
  writer.write([put("c", "1")]);
  writer.write([put("a", "2"), ["b", null]]);
  await writer.settled();
  const partition = partitionOf(broker);
  expect(await partition.spans[0].log.entries(0, 9)).toMatchObject([{ baseOffset: 0, endOffset: 3 }]);
  expect([...(await readEntries(partition))]).toEqual([put("c", "1"), put("a", "2")]);
});

test("a write whose outcome is unknown drops the state, and the next one holds what the log does", async () => {
  const broker = await openTestBroker();
  const table = tableOf(broker);
  const first = await table.stateOf("");
  const prototype = Object.getPrototypeOf(partitionOf(broker));
  const { append } = prototype;
  const spy = vi.spyOn(prototype, "append").mockImplementationOnce(function (batch, protocol, listener) {
    append.call(this, batch, protocol, { onAppended() {}, onAppendFailed() {} }, 0);
    listener.onAppendFailed(0, new BrokerError("OUTCOME_UNKNOWN", "Too slow"));
  });
  onTestFinished(() => spy.mockRestore());

  await expect(first.writer.write([put("a", "1")])).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
  await expect(first.writer.write([put("b", "1")])).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
  expect(first.close).toHaveBeenCalledOnce();
  await expect.poll(() => table.loadedStateOf("")?.entries).toEqual(new Map([put("a", "1")]));
});

test("a load that a failover cuts short is tried again, and is no error", async () => {
  const logger = { ...silentLogger, error: vi.fn() };
  const restore = vi
    .fn(() => ({ close() {} }))
    .mockRejectedValueOnce(new BrokerError("NOT_LEADER", "Another node leads"));
  const table = new InternalTable(await openTestBroker(), logger, { name: "t", shardCount: 1, restore });
  onTestFinished(() => table.close());
  await table.shardOf("");
  await vi.waitUntil(() => table.states().length === 1, 10_000);
  expect(restore).toHaveBeenCalledTimes(2);
  expect(logger.error).not.toHaveBeenCalled();
});

test("a load that compaction overtakes does not bring a deleted key back", async () => {
  let time = Date.now();
  const broker = await openTestBroker({ now: () => time });
  const { writer } = await tableOf(broker).stateOf("");
  await writer.write([put("gone", "1"), put("kept", "1")]);
  await writer.write([["gone", null]]);
  const partition = partitionOf(broker);
  const { startOffset, sizeBytes } = partition;
  async function read(offset) {
    const batch = Buffer.from(await partition.read(offset, 1));
    time += 2 * DAY_MS;
    await broker.runUpkeep();
    return batch;
  }
  expect(await readEntries({ startOffset, stableView: () => partition.stableView(), read })).toEqual(
    new Map([put("kept", "1")]),
  );
  expect(partition.sizeBytes).toBeLessThan(sizeBytes / 2);
});

const MINUTE_MS = 60_000;

async function putAndDelete(writer, count) {
  const keys = Array.from({ length: count }, (_, index) => `message-${index}`);
  await writer.write(keys.map((key) => put(key, "")));
  await writer.write(keys.map((key) => [key, null]));
}

test("keys that last for one message leave nothing after minutes, and the emptied shard loads", async () => {
  let time = Date.now();
  const broker = await openTestBroker({ now: () => time });
  const table = tableOf(broker);
  await putAndDelete((await table.stateOf("")).writer, 1_000);
  time += 6 * MINUTE_MS;
  await broker.runUpkeep();
  expect(partitionOf(broker).sizeBytes).toBe(0);

  await table.close();
  const reopened = await restart(broker);
  const { entries, writer } = await tableOf(reopened).stateOf("");
  expect(entries.size).toBe(0);
  await writer.write([put("a", "1")]);
  expect([...(await readEntries(partitionOf(reopened)))]).toEqual([put("a", "1")]);
});

test("a table that was stored with a day's retention sheds its tombstones, and keeps its values", async () => {
  let time = Date.now();
  const broker = await openTestBroker({ now: () => time });
  const settings = { cleanupPolicy: "compact", tombstoneRetentionMs: DAY_MS };
  const topic = await broker.topics.create({ name: "t", namespace: "internal", partitions: 1, settings });
  const { writer } = await tableOf(broker).stateOf("");
  await writer.write([put("kept", "1")]);
  await putAndDelete(writer, 1_000);
  await expect.poll(() => topic.settings.tombstoneRetentionMs).toBeLessThan(DAY_MS);
  time += 6 * MINUTE_MS;
  await broker.runUpkeep();
  expect(partitionOf(broker).sizeBytes).toBeLessThan(200);
  expect([...(await readEntries(partitionOf(broker)))]).toEqual([put("kept", "1")]);
});

test("a table whose log is followed from outside keeps its tombstones for hours", async () => {
  let time = Date.now();
  const broker = await openTestBroker({ now: () => time });
  const restore = (_entries, writer) => ({ writer, close() {} });
  const definition = { name: "t", shardCount: 1, restore, isLoadedElsewhere: true };
  const table = new InternalTable(broker, silentLogger, definition);
  onTestFinished(() => table.close());
  await putAndDelete((await table.stateOf("")).writer, 1_000);
  time += DAY_MS / 2;
  await broker.runUpkeep();
  expect(partitionOf(broker).sizeBytes).toBeGreaterThan(10_000);
});

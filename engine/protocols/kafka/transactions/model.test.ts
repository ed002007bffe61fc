/** Random transactions, fencing, switches, retention, compaction and restarts, against a list of records. */
import { expect, test } from "vitest";
import { ENGINE_NAMES } from "../../../storage/types";
import { send } from "../../../testing/messages";
import { seeded, seeds } from "../../../testing/random";
import { stableMessages } from "../../../topics/transactions/testing/batches";
import { RestartableNode } from "./testing/restartable-node";
import { fetchCommitted, offsetOf } from "./testing/transactional-client";

const TICK_MS = 10_000;
const POLICIES = { t: "delete", compacted: "compact", both: "compact,delete" };
const COMMITTED = { state: "committed" };

test.each(seeds(8))("readers agree with the model, seed %i", async (seed) => {
  const random = seeded(seed);
  let time = 1_000_000;
  const options = { now: () => time, kv: { fileBytes: 4_096 } };
  const node = await new RestartableNode().start(options);
  const topics = Object.keys(POLICIES).map((name) => ({
    name,
    engine: random.pick(ENGINE_NAMES),
    records: [],
  }));
  for (const { name, engine } of topics) {
    const settings = {
      cleanupPolicy: POLICIES[name],
      retentionMs: 55_000,
      tombstoneRetentionMs: 15_000,
      segmentBytes: 1_024,
    };
    await node.broker.topics.create({ name, storage: engine, settings });
  }
  const writers = [];
  for (const id of "abc") writers.push({ producer: await node.producer(id), open: undefined });
  let groupOffset = -1;
  let count = 0;

  const messages = () =>
    Array.from({ length: 1 + random.below(3) }, () => ({ key: `k${random.below(6)}`, value: `${count++}` }));
  const note = (topic, batch, offset, transaction) =>
    topic.records.push(
      ...batch.map((each, at) => ({
        message: { ...each, offset: offset + at },
        transaction,
        engine: topic.engine,
      })),
    );
  function close(writer, state) {
    if (writer.open) writer.open.state = state;
    if (state === "committed") groupOffset = writer.open.offset ?? groupOffset;
    writer.open = undefined;
  }

  const operations = {
    async write(topic, writer) {
      const batch = messages();
      expect(await writer.producer.add(topic.name)).toBe(0);
      const { errorCode, baseOffset } = await writer.producer.produce(topic.name, batch);
      expect(errorCode).toBe(0);
      writer.open ??= { state: "open" };
      note(topic, batch, baseOffset, writer.open);
    },
    async plain(topic) {
      const batch = messages();
      note(topic, batch, await send(node.partition(topic.name), ...batch), COMMITTED);
    },
    async offset(_topic, writer) {
      writer.open ??= { state: "open" };
      writer.open.offset = count++;
      expect(await writer.producer.sendOffset(writer.open.offset)).toBe(0);
    },
    async end(_topic, writer) {
      if (!writer.open) return;
      const commits = random.chance(0.6);
      expect(await writer.producer.end(commits)).toBe(0);
      close(writer, commits ? "committed" : "aborted");
      // With the markers under way.
      if (random.chance(0.05)) await operations.restart();
      await writer.producer.settle();
    },
    async fence(_topic, writer) {
      expect(await writer.producer.init()).toBe(0);
      close(writer, "aborted");
    },
    async switch(topic) {
      topic.engine = random.pick(ENGINE_NAMES);
      await node.broker.topics.change(node.broker.topics.find(topic.name), { storage: topic.engine });
    },
    async tick() {
      time += TICK_MS;
      await node.broker.runUpkeep();
    },
    async restart() {
      await node.restart(options);
      for (const record of topics.flatMap(({ records }) => records))
        record.isLost ||= record.engine === "memory";
    },
  };

  async function check({ name, records }) {
    const partition = node.partition(name);
    const { startOffset, highWatermark } = partition;
    const { endOffset } = await partition.stableView();
    const held = records.filter(({ message, isLost }) => !isLost && message.offset >= startOffset);
    const open = records.filter(({ transaction }) => transaction.state === "open");
    expect(endOffset).toBeLessThanOrEqual(
      open.find((each) => held.includes(each))?.message.offset ?? highWatermark,
    );
    expect(endOffset).toBeGreaterThanOrEqual(open[0]?.message.offset ?? highWatermark);

    const isVisible = ({ message, transaction }) =>
      transaction.state === "committed" && message.offset < endOffset;
    const latest = new Map(records.filter(isVisible).map(({ message }) => [message.key, message]));
    const visible = held.filter(isVisible).map(({ message }) => message);
    const read = await stableMessages(partition);
    const offsets = new Set(read.map(({ offset }) => offset));
    expect(read).toEqual(
      visible.filter((each) => name === "t" || latest.get(each.key) === each || offsets.has(each.offset)),
    );
    const from = random.pick([startOffset, ...held.map(({ message }) => message.offset)]);
    const request = {
      partition: { maxBytes: random.pick([1, 400, 2 ** 20]) },
      minBytes: 2 ** 20,
      maxWaitMs: random.below(2),
    };
    expect(await fetchCommitted(node.client, name, from, request)).toEqual(
      read.filter(({ offset }) => offset >= from),
    );
  }

  const weights = { write: 16, plain: 3, offset: 2, end: 9, fence: 1, switch: 2, tick: 4, restart: 1 };
  const choices = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));
  for (let step = 0; step < 150; step++) {
    const name = random.pick(choices);
    await operations[name](random.pick(topics), random.pick(writers));
    if (!["tick", "restart"].includes(name) && step % 10 > 0) continue;
    // Also waits for the upkeep that a timer began.
    await node.broker.runUpkeep();
    for (const topic of topics) await check(topic);
    expect(await offsetOf(node.client, false)).toBe(groupOffset);
  }
  for (const writer of writers) await operations.fence(undefined, writer);
  await node.broker.runUpkeep();
  for (const topic of topics) await check(topic);
});

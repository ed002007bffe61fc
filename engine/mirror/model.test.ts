/** Random work on all that changes files, beside a bucket that fails now and then; then the disk is lost. */
import { expect, test } from "vitest";
import { consume, createPartition, partitionOf, send } from "../testing/messages";
import { seeded, seeds } from "../testing/random";
import { Site } from "./testing/site";

const kv = { fileBytes: 8_192 };
const TOPICS = ["kv", "segment"].flatMap((storage) =>
  ["plain", "trimmed", "compacted", "switched"].map((kind) => ({
    name: `${kind}-${storage}`,
    kind,
    storage,
  })),
);

test.each(seeds(4))("a restore gives one clean cut (seed %i)", async (seed) => {
  const { below } = seeded(seed);
  const sync = seed % 2 === 0;
  const site = new Site();
  const options = { kv, mirror: { sync, roundMs: 5, keepMs: 100 } };
  let broker = await site.serve(options);
  for (const { name, kind, storage } of TOPICS) {
    const cold = kind === "plain" && storage === "segment" ? { localRetentionMs: 0 } : {};
    const cleanupPolicy = kind === "compacted" ? "compact" : "delete";
    await createPartition(broker, {
      name,
      storage,
      settings: { segmentBytes: 2_048, cleanupPolicy, ...cold },
    });
  }
  /** Every acknowledged write in order: each began after the one before it was acknowledged. */
  let history = [];

  for (let life = 0; life < 3; life++) {
    const flaky = seeded(seed + life);
    broker.faults.fault = () => (flaky.chance(0.02) ? flaky.pick(["failing", "answer-lost"]) : undefined);
    const keptCount = history.length;
    for (let step = 0; step < 100; step++) {
      const { name, kind } = TOPICS[below(TOPICS.length)];
      const partition = partitionOf(broker, name);
      const message = { key: `${below(5)}`, value: `${life}.${step}`.padEnd(below(900), ".") };
      history.push({ name, ...message, offset: await send(partition, message) });
      if (below(4) > 0) continue;
      if (kind === "trimmed") await partition.deleteBefore(history.at(-1).offset);
      if (kind === "switched")
        await broker.topics.change(partition.topic, { storage: below(2) ? "kv" : "segment" });
      if (kind === "compacted") await broker.runUpkeep();
      if (kind === "plain") await broker.storage.engines.kv.collect();
    }
    await site.lose(broker);
    broker = await site.serveRestored(options);

    const found = new Map();
    for (const { name } of TOPICS) found.set(name, await consume(partitionOf(broker, name)));
    const isFound = ({ name, offset }) => found.get(name).some((message) => message.offset === offset);
    const count = history.findLastIndex(isFound) + 1;
    expect(count).toBeGreaterThanOrEqual(sync ? history.length : keptCount);
    const lost = history.slice(count);
    history = history.slice(0, count);
    for (const { name, kind } of TOPICS) {
      const { startOffset, endOffset } = partitionOf(broker, name);
      const written = history.filter((each) => each.name === name);
      const isOwed = ({ key, offset }) =>
        kind === "compacted"
          ? !written.some((each) => each.key === key && each.offset > offset)
          : offset >= startOffset;
      const expected = written.filter((each) => isOwed(each) || isFound(each));
      expect(found.get(name)).toEqual(expected.map(({ offset, key, value }) => ({ offset, key, value })));
      if (kind !== "trimmed")
        expect(startOffset).toBeLessThanOrEqual(written.find(() => true)?.offset ?? Infinity);
      for (const { offset } of lost.filter((each) => each.name === name))
        expect(endOffset).toBeGreaterThan(offset);
    }
    expect(broker.storageStatus().damage).toEqual([]);
  }
});

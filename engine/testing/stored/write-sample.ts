/** Writes a small data folder with every kind of frame: `npx tsx engine/testing/stored/write-sample.ts FOLDER`. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { openBroker } from "../../broker";
import { silentLogger } from "../../common/logger";
import { appendBatch, batchOf, createPartition, recordOf, send } from "../messages";

const dataDir = process.argv[2];
let time = Date.UTC(2027, 0, 1);
const broker = await openBroker({
  dataDir,
  nodeId: 1,
  memoryBudgetBytes: 2 ** 20,
  defaultPartitions: 1,
  minFreeDiskBytes: 0,
  logger: silentLogger,
  traffic: { onCommitted() {}, onTopicDeleted() {} },
  now: () => time,
  kv: { fileBytes: 2_048 },
});
const create = (name, storage, settings = {}) =>
  createPartition(broker, { name, storage, settings: { retentionMs: -1, segmentBytes: 1_024, ...settings } });

for (const engine of ["kv", "segment"]) {
  const trimmed = await create(`trimmed-${engine}`, engine, { retentionBytes: 600 });
  const compacted = await create(`compacted-${engine}`, engine, { cleanupPolicy: "compact" });
  const deleted = await create(`deleted-${engine}`, engine);
  for (let round = 0; round < 12; round++) {
    await send(trimmed, { key: `key-${round}`, value: `value-${round}` });
    const messages = [
      { key: `key-${round % 3}`, value: `value-${round}` },
      { key: "last", value: `${round}` },
    ];
    await appendBatch(
      compacted,
      batchOf(messages, { compression: "gzip", producerId: 7, producerEpoch: 0, baseSequence: 2 * round }),
    );
    await send(deleted, "x".repeat(200));
  }
  await broker.topics.delete(deleted.topic);
}

const moved = await create("moved/between engines", "kv", { dedupWindowMs: 86_400_000 });
for (const storage of ["memory", "segment", "kv"]) {
  await broker.topics.publish(moved, [recordOf({ value: `before ${storage}`, id: storage })], "http");
  await broker.topics.change(moved.topic, { storage });
}
await broker.topics.change(moved.topic, { partitions: 2 });
await send(await create("volatile", "memory"), "lost");

time += 60_000;
await broker.runUpkeep();
await broker.storage.keyIndex.catchUp();
await broker.close();
for (const name of ["lock", "kv-index/LOCK", "kv-index/LOG"])
  rmSync(join(dataDir, name), { recursive: true });

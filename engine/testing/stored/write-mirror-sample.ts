/** Writes a small mirror and its data folder: `npx tsx engine/testing/stored/write-mirror-sample.ts FOLDER`. */
import { mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { openBroker } from "../../broker";
import { silentLogger } from "../../common/logger";
import { openBucket } from "../../mirror/bucket/open";
import { createPartition, partitionOf, send } from "../messages";

const [dataDir, bucketDir] = ["folder", "bucket"].map((name) => resolve(process.argv[2], name));
mkdirSync(bucketDir, { recursive: true });
const serve = () =>
  openBroker({
    dataDir,
    nodeId: 1,
    memoryBudgetBytes: 2 ** 20,
    defaultPartitions: 1,
    minFreeDiskBytes: 0,
    logger: silentLogger,
    traffic: { onCommitted() {}, onTopicDeleted() {} },
    now: () => Date.UTC(2027, 0, 1),
    kv: { fileBytes: 1_024 },
    mirror: { url: "file:///mirror", sync: false, roundMs: 500, onFenced() {} },
    openBucket: () => openBucket({ url: pathToFileURL(bucketDir).href }),
  });
const values = Array.from({ length: 12 }, (_, at) => `value-${at}`.padEnd(100, "."));

const first = await serve();
for (const [name, storage, more] of [
  ["kv", "kv"],
  ["segment", "segment"],
  ["cold", "segment", { localRetentionMs: 0 }],
]) {
  const settings = { retentionMs: -1, segmentBytes: 1_024, ...more };
  const partition = await createPartition(first, { name, storage, settings });
  for (const [at, value] of values.entries()) await send(partition, { key: `key-${at}`, value });
  await first.mirror.catchUp();
}
while (first.mirror.status().coldBytes < 1_500) await sleep(50);
await first.close();

// A second term, with an index that covers the old files, and a cut that is changes on top of a whole manifest.
const second = await serve();
await second.mirror.catchUp();
for (const name of ["kv", "segment", "cold"]) await send(partitionOf(second, name), "tail");
await second.close();
for (const name of ["lock", "kv-index/LOCK", "kv-index/LOG", "kv-index/LOG.old"])
  rmSync(join(dataDir, name), { recursive: true, force: true });

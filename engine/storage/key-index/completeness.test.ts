/** Whatever happens to a log and its index files, a lookup must reach every record that a scan finds. */
import { rmSync, statSync, truncateSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { rebuildBatch } from "../../records/build-batch";
import { COMPRESSIONS } from "../../records/compression";
import { recordsOf } from "../../records/read-records";
import { checkKeyFile } from "./check-key-file";
import { flipByte, IndexedStorage, record } from "./testing/fixture";

const LOG_IDS = [1, 2, 700];
const FIELDS = ["key", "tag", "id"];
const WORDS = Array.from({ length: 30 }, (_, n) => "w".repeat(n));
const word = fc.constantFrom(...WORDS);
const logId = fc.constantFrom(...LOG_IDS);
const named = (kind, fields = {}, weight = 1) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), logId, pick: fc.noBias(fc.nat()), ...fields }),
});

const step = fc.oneof(
  named(
    "append",
    {
      logIds: fc.subarray(LOG_IDS, { minLength: 1 }),
      records: fc.array(fc.tuple(fc.option(word), fc.record({ tag: word, id: word }, { requiredKeys: [] })), {
        minLength: 1,
        maxLength: 4,
      }),
      compression: fc.constantFrom(...COMPRESSIONS),
    },
    16,
  ),
  named("index", {}, 4),
  named("indexMeanwhile", {}, 2),
  named("check", {}, 3),
  ...["truncate", "dropHead", "compact", "collect", "restart", "delete", "flip", "cut"].map((kind) =>
    named(kind),
  ),
);

async function pickBoundary(log, pick) {
  const entries = await log.entries(0, 1000);
  return entries[pick % entries.length]?.baseOffset ?? log.endOffset;
}

const withKeyFile =
  (change) =>
  (node, { pick }) => {
    const files = node.files("keys");
    if (files.length > 0) change(files[pick % files.length], pick);
  };

const holds = (record, field, text) =>
  field === "key"
    ? record.key?.toString() === text
    : record.headers.some(({ key, value }) => key === field && value.toString() === text);

const ACTIONS = {
  async append(node, { logIds, records, compression }) {
    await node.append(
      logIds,
      records.map(([key, headers]) => record(key, headers, 0)),
      compression,
    );
    // Keeps batches far enough apart for a lookup to tell them from each other.
    await node.append(logIds, [record(null, {}, 30_000)]);
  },
  index: (node) => node.storage.keyIndex.catchUp(),
  indexMeanwhile: (node) => void node.storage.keyIndex.catchUp(),
  truncate: async (node, { logId, pick }) =>
    node.log(logId).truncate(await pickBoundary(node.log(logId), pick)),
  dropHead: (node, { logId, pick }) =>
    node.log(logId).dropHead(pick % (1 + (node.log(logId).endOffset >> 1))),
  compact: (node, { logId, pick }) =>
    node.log(logId).rewrite(0, node.log(logId).endOffset, async (batch) => {
      const kept = (await recordsOf(batch)).filter(({ offset }) => (offset + pick) % 3 > 0);
      return kept.length > 0 ? rebuildBatch(batch, kept) : undefined;
    }),
  collect: (node) => node.storage.engines.kv.collect(),
  restart: (node) => node.restart(),
  delete: withKeyFile((path) => rmSync(path)),
  flip: withKeyFile(flipByte),
  cut: withKeyFile((path, pick) => truncateSync(path, pick % (statSync(path).size + 1))),
  async check(node, { logId, pick }) {
    const range = { start: pick % 7, end: node.log(logId).endOffset };
    const all = await node.recordsIn(logId, [range]);
    for (let n = 0; n < 6; n++) {
      const [field, text] = [FIELDS[n % 3], WORDS[(pick + n) % WORDS.length]];
      const matching = (records) =>
        records
          .filter((each) => each.offset >= range.start && holds(each, field, text))
          .map(({ offset }) => offset);
      const found = await node.recordsIn(logId, await node.find(logId, field, text, range));
      expect(matching(found)).toEqual(matching(all));
      node.recordsSpared += all.length - found.length;
    }
  },
};

test.each(["kv", "segment"])("on %s", async (engine) => {
  let recordsSpared = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 80, maxLength: 80 }), async (steps) => {
    const node = Object.assign(await IndexedStorage.open(engine, 300_000), { recordsSpared: 0 });
    for (const step of steps) await ACTIONS[step.kind](node, step);
    for (const logId of LOG_IDS) await ACTIONS.check(node, { logId, pick: 0 });
    await node.restart(() => {
      for (const path of node.files("keys")) rmSync(path);
    });
    await node.storage.keyIndex.catchUp();
    for (const logId of LOG_IDS) await ACTIONS.check(node, { logId, pick: 12 });
    for (const file of node.engine.allFiles()) expect(await checkKeyFile(file)).toBeUndefined();
    recordsSpared += node.recordsSpared;
    await node.dispose();
  });
  await fc.assert(property, { seed: 7, numRuns: 12, endOnFailure: true });
  // A lookup that always answered "scan it all" would be complete too.
  expect(recordsSpared).toBeGreaterThan(1000);
});

/** A folder that an earlier release wrote must open whole in this one. Never rewrite one: add the next. */
import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { deleteIndexes } from "./storage/testing/storage-fixture";
import { openTestBroker, temporaryFolder } from "./testing/broker";
import { recordingLogger } from "./testing/log";
import { appendBatch, batchOf, consume, partitionOf, recordOf, send, valuesOf } from "./testing/messages";
import { verifyDataDir } from "./verify";

test.each([
  ["its indexes", () => {}],
  ["no indexes", deleteIndexes],
])("format 1 opens with %s", async (_, edit) => {
  const dataDir = temporaryFolder();
  cpSync(new URL("./testing/stored/format-1", import.meta.url), dataDir, { recursive: true });
  expect((await verifyDataDir({ dataDir, rebuildIndexes: false, onProgress() {} })).problems).toEqual([]);
  edit(dataDir);
  const logger = recordingLogger();
  const broker = await openTestBroker({ dataDir, logger, now: () => Date.UTC(2027, 0, 1, 1) });
  expect(logger.lines).toEqual([]);
  expect(
    [...broker.topics.all()].map(({ name, storage, partitionCount }) => [
      name,
      storage.engine,
      partitionCount,
    ]),
  ).toEqual([
    ["compacted-kv", "kv", 1],
    ["compacted-segment", "segment", 1],
    ["moved/between engines", "kv", 2],
    ["trimmed-kv", "kv", 1],
    ["trimmed-segment", "segment", 1],
    ["volatile", "memory", 1],
  ]);

  for (const engine of ["kv", "segment"]) {
    const trimmed = partitionOf(broker, `trimmed-${engine}`);
    expect(trimmed.topic.settings).toMatchObject({
      retentionBytes: 600,
      retentionMs: -1,
      flush: "always",
      maxMessageBytes: 2 ** 24,
    });
    expect(await consume(trimmed)).toEqual(
      [4, 5, 6, 7, 8, 9, 10, 11].map((offset) => ({
        offset,
        key: `key-${offset}`,
        value: `value-${offset}`,
      })),
    );

    const compacted = partitionOf(broker, `compacted-${engine}`);
    expect(await valuesOf(compacted)).toEqual(["value-9", "value-10", "value-11", "11"]);
    const repeat = batchOf(
      [
        { key: "a", value: "" },
        { key: "b", value: "" },
      ],
      { producerId: 7, producerEpoch: 0, baseSequence: 16 },
    );
    expect(await appendBatch(compacted, repeat)).toBe(16);
  }

  const moved = partitionOf(broker, "moved/between engines");
  expect(await consume(moved)).toEqual([
    { offset: 0, value: "before memory" },
    { offset: 2, value: "before kv" },
  ]);
  expect(await broker.topics.publish(moved, [recordOf({ value: "again", id: "kv" })], "http")).toMatchObject({
    duplicates: 1,
  });
  expect(await send(partitionOf(broker, "volatile"), "next")).toBeGreaterThan(0);
});

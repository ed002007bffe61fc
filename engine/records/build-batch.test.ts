import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BATCH, BATCH_HEADER_BYTES, hasValidChecksum, placeBatch, sealBatch } from "./batch-header";
import { buildBatch, rebuildBatch } from "./build-batch";
import { checkBatch } from "./check-batch";
import { COMPRESSIONS, compressionOf } from "./compression";
import { cursorOver, recordsOf } from "./read-records";

const field = fc.option(fc.uint8Array({ maxLength: 300, size: "max" }).map((bytes) => Buffer.from(bytes)));
const anyRecord = fc.record({
  key: field,
  value: field,
  headers: fc.array(fc.record({ key: fc.string({ unit: "grapheme" }), value: field }), { maxLength: 3 }),
  timestamp: fc.integer({ min: -1, max: 8.64e15 }),
});
const letters = [..."abcd"].map((letter, index) => ({
  key: Buffer.from(letter),
  value: Buffer.alloc(100_000, letter),
  headers: [{ key: "XX", value: null }],
  timestamp: 100 + index,
}));

describe.each(COMPRESSIONS)("%s", (compression) => {
  test("a built batch passes the check unchanged and reads back the same", async () => {
    const property = fc.asyncProperty(fc.array(anyRecord, { minLength: 1 }), async (records) => {
      const batch = buildBatch(records, { compression });
      const before = Buffer.from(batch);
      checkBatch(batch);
      expect(batch.equals(before)).toBe(true);
      expect(await recordsOf(batch)).toEqual(records.map((record, offset) => ({ ...record, offset })));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test("a rebuilt batch keeps its header and the chosen records", async () => {
    const batch = buildBatch(letters, { compression, producerId: 7, producerEpoch: 1, baseSequence: 9 });
    placeBatch(batch, 0, 2 ** 40, 3);
    const kept = (await recordsOf(batch)).slice(1, 3);
    const rebuilt = await rebuildBatch(batch, kept);
    const summary = ({ offset, timestamp, key, value }) => [offset, timestamp, `${key}`, `${value}`];
    expect((await recordsOf(rebuilt)).map(summary)).toEqual(kept.map(summary));
    expect(rebuilt.subarray(BATCH.attributes, BATCH.recordCount)).toEqual(
      batch.subarray(BATCH.attributes, BATCH.recordCount),
    );
    expect(hasValidChecksum(rebuilt, 0, rebuilt.length)).toBe(true);
  });

  test("a batch rebuilt with no records is a bare header", async () => {
    const rebuilt = await rebuildBatch(buildBatch(letters, { compression }), []);
    expect([rebuilt.length, compressionOf(rebuilt)]).toEqual([BATCH_HEADER_BYTES, "none"]);
    expect(await recordsOf(rebuilt)).toEqual([]);
  });
});

test("rebuilding keeps a header key that is not UTF-8", async () => {
  const batch = buildBatch(letters);
  batch.writeUInt16BE(0xfffe, batch.lastIndexOf("XX"));
  const cursor = await cursorOver(await rebuildBatch(sealBatch(batch), [{ offset: 3 }]));
  expect(cursor.next() && cursor.nextHeader() && cursor.headerKeyIs(Buffer.from([0xff, 0xfe]))).toBe(true);
});

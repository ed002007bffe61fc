import fc from "fast-check";
import { expect, test } from "vitest";
import { BrokerError } from "../common/errors";
import {
  BATCH,
  BATCH_HEADER_BYTES,
  hasValidChecksum,
  maxTimestampOf,
  sealBatch,
  writeInt64,
} from "./batch-header";
import { buildBatch, buildBatchAs } from "./build-batch";
import { checkBatch, hasKeylessRecord } from "./check-batch";
import { COMPRESSIONS, compressSync } from "./compression";
import { cursorOver, RecordCursor, recordsOf } from "./read-records";
import { WRITER } from "./writer";

const record = (timestamp, key = Buffer.from("k")) => ({
  key,
  value: Buffer.from("value"),
  headers: [{ key: "h", value: Buffer.from("v") }],
  timestamp,
});
const sample = (options) => buildBatch([record(100), record(120), record(110)], options);

function edited(edit, options) {
  const batch = sample(options);
  edit(batch);
  return sealBatch(batch);
}

const withAttributes = (bits) => edited((batch) => batch.writeInt16BE(bits, BATCH.attributes));
const withCount = (count, options) =>
  edited((batch) => {
    batch.writeInt32BE(count, BATCH.recordCount);
    batch.writeInt32BE(count - 1, BATCH.lastOffsetDelta);
  }, options);

test.each([
  ["no bytes", Buffer.alloc(0), "CORRUPT_BATCH", /shorter/],
  ["a cut batch", sample().subarray(0, -1), "CORRUPT_BATCH", /length/],
  ["a flipped bit", sample().fill(1, 70, 71), "CORRUPT_BATCH", /checksum/],
  ["two batches", Buffer.concat([sample(), sample()]), "INVALID_RECORD", /exactly one/],
  ["an older format", sample().fill(1, BATCH.magic, BATCH.magic + 1), "INVALID_RECORD", /format 1/],
  ["a base offset", edited((batch) => writeInt64(batch, 0, 5)), "INVALID_RECORD", /base offset/],
  ["an unknown codec", withAttributes(5), "CORRUPT_BATCH", /codec 5/],
  ["an append time", withAttributes(0x08), "INVALID_RECORD", /append time/],
  ["a transactional batch of nobody", withAttributes(0x10), "INVALID_RECORD", /producer id/],
  ["a control batch", withAttributes(0x30), "INVALID_RECORD", /control/],
  ["no records", withCount(0), "INVALID_RECORD", /0 records/],
  ["fewer records than counted", withCount(4), "CORRUPT_BATCH", /cut short/],
  ["more records than counted", withCount(2), "CORRUPT_BATCH", /follow the last/],
  [
    "a count that no batch can hold",
    withCount(2 ** 31 - 1, { compression: "gzip" }),
    "INVALID_RECORD",
    /cannot hold/,
  ],
  [
    "a wider offset range",
    edited((batch) => batch.writeInt32BE(9, BATCH.lastOffsetDelta)),
    "INVALID_RECORD",
    /range/,
  ],
  [
    "offsets out of order",
    edited((batch) => batch.writeUInt8(2, BATCH_HEADER_BYTES + 3)),
    "INVALID_RECORD",
    /count up/,
  ],
  ["a producer with no sequence", sample({ producerId: 1, producerEpoch: 0 }), "INVALID_RECORD", /sequence/],
  ["a timestamp no date can hold", buildBatch([record(9e15)]), "INVALID_RECORD", /timestamp/],
])("refuses %s", (_name, batch, code, message) => {
  expect(() => checkBatch(batch)).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(message) }),
  );
});

test.each([-1, 110, 999])("corrects a max timestamp of %d", (claimed) => {
  const batch = edited((bytes) => writeInt64(bytes, BATCH.maxTimestamp, claimed));
  checkBatch(batch);
  expect(maxTimestampOf(batch)).toBe(120);
  expect(hasValidChecksum(batch, 0, batch.length)).toBe(true);
});

test.each(["none", "gzip"])("a producer cannot pass for another protocol, with codec %s", async (codec) => {
  const records = [record(100), record(120, Buffer.alloc(300))];
  const forged = buildBatchAs(WRITER.amqp, records);
  forged.writeInt16BE(COMPRESSIONS.indexOf(codec), BATCH.attributes);
  const [header, rest] = [forged.subarray(0, BATCH_HEADER_BYTES), forged.subarray(BATCH_HEADER_BYTES)];
  const batch = sealBatch(Buffer.concat([header, codec === "none" ? rest : compressSync(codec, rest)]));
  checkBatch(batch);
  // The checksum still holds.
  checkBatch(batch);
  const writers = [];
  for (const cursor = await cursorOver(batch); cursor.next(); )
    writers.push(
      cursor.attributes,
      RecordCursor.loose().standOn(cursor.bytes, cursor.recordStart, 0, 0).attributes,
    );
  expect(writers).toEqual([0, 0, 0, 0]);
  expect(await recordsOf(batch)).toMatchObject(records);
});

test("an empty key is a key, and a null one is not", () => {
  expect(hasKeylessRecord(buildBatch([record(1), record(1, Buffer.alloc(0))]))).toBe(false);
  expect(hasKeylessRecord(buildBatch([record(1), record(1, null)]))).toBe(true);
});

test("a mangled batch is either refused as bad input or fully readable", async () => {
  const edits = fc.array(
    fc.tuple(fc.integer({ min: BATCH.attributes + 2, max: sample().length - 1 }), fc.nat(255)),
    {
      minLength: 1,
      maxLength: 3,
    },
  );
  const property = fc.asyncProperty(edits, async (changes) => {
    const batch = edited((bytes) => {
      for (const [at, byte] of changes) bytes[at] = byte;
    });
    try {
      checkBatch(batch);
    } catch (error) {
      return error instanceof BrokerError;
    }
    return (await recordsOf(batch)).length === 3;
  });
  await fc.assert(property, { seed: 2, numRuns: 5000 });
});

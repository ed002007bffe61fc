import { expect, test } from "vitest";
import { seeded } from "../testing/random";
import { BatchBuilder } from "./batch-builder";
import { checkBatch } from "./check-batch";
import { recordsOf } from "./read-records";

test("builders that take turns give batches that read back as written, and never change afterwards", async () => {
  const random = seeded(7);
  const source = Buffer.from(Array.from({ length: 400_000 }, () => random.below(256)));
  const lanes = [0, 1, 2].map(() => ({ builder: new BatchBuilder(), records: [] as object[] }));
  const sealed: { batch: Buffer; records: object[] }[] = [];
  const writeField = (builder: BatchBuilder, maxBytes: number) => {
    if (random.chance(0.1)) {
      builder.field(null);
      return null;
    }
    const start = random.below(1_000);
    const end = start + random.below(maxBytes);
    if (random.chance(0.8)) builder.field(source, start, end);
    else {
      const at = builder.reserveField(end - start);
      source.copy(builder.bytes, at, start, end);
    }
    return source.toString("latin1", start, end);
  };

  for (let step = 0; step < 2_000; step++) {
    const lane = random.pick(lanes);
    const { builder } = lane;
    const timestamp = random.pick([0, 1.7e12, 1.7e12 + random.below(10_000)]);
    builder.begin(timestamp);
    const key = writeField(builder, 40);
    const value = writeField(builder, random.chance(0.01) ? 399_000 : random.pick([10, 200, 200, 10_000]));
    const headers = Array.from({ length: random.pick([0, 0, 0, 2, 70]) }, (_, at) => {
      builder.textField(`ü${at}`);
      return [`ü${at}`, writeField(builder, 30)];
    });
    // The others are left open, and must leave no trace.
    if (random.chance(0.9)) {
      builder.end();
      lane.records.push({ offset: lane.records.length, timestamp, key, value, headers });
    }
    if (builder.count === 0 || !random.chance(0.1)) continue;
    const { sizeBytes } = builder;
    sealed.push({ batch: builder.seal(), records: lane.records });
    expect(sealed.at(-1)?.batch.length).toBe(sizeBytes);
    lane.records = [];
  }

  const text = (field: Buffer | null) => field?.toString("latin1") ?? null;
  for (const { batch, records } of sealed) {
    const header = Buffer.from(batch.subarray(0, 61));
    checkBatch(batch);
    expect(batch.subarray(0, 61)).toEqual(header);
    const read = (await recordsOf(batch)).map(({ offset, timestamp, key, value, headers }) => ({
      offset,
      timestamp,
      key: text(key),
      value: text(value),
      headers: headers.map((each) => [each.key, text(each.value)]),
    }));
    expect(read).toEqual(records);
  }
});

test("refuses a batch with no records, and a header with no value", () => {
  const builder = new BatchBuilder();
  builder.begin(0);
  for (const field of ["key", "value", "name"]) builder.textField(field);
  expect(() => builder.end()).toThrow("pairs");
  expect(() => builder.seal()).toThrow("at least one record");
});

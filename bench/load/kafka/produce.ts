/** Produce requests, with acks from all replicas. */
import { BATCH_HEADER_BYTES, sealBatch } from "../../../engine/records/batch-header";
import { buildBatch } from "../../../engine/records/build-batch";
import type { Compression } from "../../../engine/records/compression";
import { type BatchShape, jsonValues, randomValues, refreshed } from "../payload";
import type { Sender } from "../senders";
import { writeDigits } from "../wire";
import { PRODUCE, REQUEST_TIMEOUT_MS, requireNoError } from "./codecs";

export const ACKS_ALL = -1;
const CORRELATION_ID_BYTES = 4;
/** int32 partition, int16 error, then int64 base offset, append time and start offset. */
const PARTITION_RESPONSE_BYTES = 30;

export function produceRequest(names: readonly string[], index: number, records: Buffer): Buffer {
  const topics = names.map((name) => ({ name, partitions: [{ index, records }] }));
  return PRODUCE.write({ acks: ACKS_ALL, timeoutMs: REQUEST_TIMEOUT_MS, topics });
}

/** Throws on the first error code. Walks the response in place, because decoding it would allocate. */
export function acknowledgedBatches(bytes: Buffer, start: number): number {
  let batches = 0;
  let at = start + CORRELATION_ID_BYTES + 4;
  for (let topics = bytes.readInt32BE(at - 4); topics > 0; topics--) {
    at += 2 + bytes.readInt16BE(at) + 4;
    for (let partitions = bytes.readInt32BE(at - 4); partitions > 0; partitions--) {
      requireNoError("Produce", bytes.readInt16BE(at + 4));
      at += PARTITION_RESPONSE_BYTES;
      batches++;
    }
  }
  return batches;
}

export const batchOf = (values: readonly Buffer[], timestamp: number, key: Buffer | null = null): Buffer =>
  buildBatch(values.map((value) => ({ timestamp, key, value, headers: [] })));

const senderOf = ({ records, valueBytes }: BatchShape, next: Sender["next"]): Sender => ({
  valueBytes,
  next,
  acknowledged: (bytes, start) => records * acknowledgedBatches(bytes, start),
});

/** One batch a request. Requests take the partitions in turn: these, or as many from the first. */
export function partitionSender(
  topic: string,
  chosen: number | readonly number[],
  shape: BatchShape,
): Sender {
  const partitions =
    typeof chosen === "number" ? Array.from({ length: chosen }, (_, index) => index) : chosen;
  const values = randomValues(shape);
  const current = refreshed((timestamp) => ({ batch: batchOf(values, timestamp), requests: [] as Buffer[] }));
  let turn = 0;
  return senderOf(shape, () => {
    const { batch, requests } = current();
    const partition = partitions[turn++ % partitions.length] as number;
    requests[partition] ??= produceRequest([topic], partition, batch);
    return requests[partition];
  });
}

/** Each request is one batch of JSON for partition 0. */
export function compressedSender(topic: string, compression: Compression, shape: BatchShape): Sender {
  const values = jsonValues(shape);
  const request = refreshed((timestamp) => {
    const records = values.map((value) => ({ timestamp, key: null, value, headers: [] }));
    return produceRequest([topic], 0, buildBatch(records, { compression }));
  });
  return senderOf(shape, request);
}

/** Each request is one batch for partition 0, of as many records as `takeCount` says. None makes no request. */
export function batchingSender(topic: string, valueBytes: number, takeCount: () => number): Sender {
  const [value] = randomValues({ records: 1, valueBytes });
  // A new buffer for each request makes the generator collect its whole heap, and the pause counts as latency.
  const current = refreshed((timestamp) => ({ timestamp, byCount: [] as Buffer[] }));
  return senderOf({ records: 1, valueBytes }, () => {
    const count = takeCount();
    if (count <= 0) return undefined;
    const { timestamp, byCount } = current();
    byCount[count] ??= produceRequest([topic], 0, batchOf(Array(count).fill(value), timestamp));
    return byCount[count];
  });
}

/** One batch to each topic, a hundred topics to a request. */
export function onceToEach(names: readonly string[], shape: BatchShape): Sender {
  const batch = batchOf(randomValues(shape), Date.now());
  const left = [...names];
  return senderOf(shape, () => (left.length > 0 ? produceRequest(left.splice(0, 100), 0, batch) : undefined));
}

/** Names that differ only in a fixed number of digits, so that a request is aimed by overwriting those. */
export interface Series {
  readonly prefix: string;
  readonly count: number;
}

const DIGITS = 8;
/** A prime: steps of it visit every member of a series once, and neighbours in name order far apart. */
const STRIDE = 7919;

export const nameIn = ({ prefix }: Series, index: number): string =>
  prefix + String(index).padStart(DIGITS, "0");
export const namesIn = (series: Series): string[] =>
  Array.from({ length: series.count }, (_, index) => nameIn(series, index));

/** Finds each use of the series' first name in `template`, and returns copies with the next names instead. */
function renamer(series: Series, template: () => Buffer, from = 0): () => Buffer {
  const first = nameIn(series, 0);
  const sample = template();
  const positions: number[] = [];
  for (let at = sample.indexOf(first, from); at >= 0; at = sample.indexOf(first, at + 1)) {
    positions.push(at + first.length - DIGITS);
  }
  let index = 0;
  return () => {
    const copy = Buffer.from(template());
    for (const at of positions) {
      writeDigits(copy, at, DIGITS, index);
      index = (index + STRIDE) % series.count;
    }
    return copy;
  };
}

/** Each request names `topicsPerRequest` topics of the series, with one batch for each. */
export function spreadSender(topics: Series, topicsPerRequest: number, shape: BatchShape): Sender {
  const values = randomValues(shape);
  const slots = Array<string>(topicsPerRequest).fill(nameIn(topics, 0));
  const template = refreshed((timestamp) => produceRequest(slots, 0, batchOf(values, timestamp)));
  return senderOf(shape, renamer(topics, template));
}

/** Every record has the next key of the series, which starts again when it runs out. */
export function keyedSender(topic: string, keys: Series, shape: BatchShape): Sender {
  const values = randomValues(shape);
  const key = Buffer.from(nameIn(keys, 0));
  const batchBytes = batchOf(values, 0, key).length;
  const template = refreshed((timestamp) => produceRequest([topic], 0, batchOf(values, timestamp, key)));
  const batchStart = template().length - batchBytes;
  const nextRequest = renamer(keys, template, batchStart + BATCH_HEADER_BYTES);
  return senderOf(shape, () => {
    const request = nextRequest();
    sealBatch(request.subarray(batchStart));
    return request;
  });
}

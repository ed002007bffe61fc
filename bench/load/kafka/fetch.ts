/** Readers that count only whole batches, and only those that start where the last one ended. */
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSize,
  endOffsetOf,
  recordCountOf,
} from "../../../engine/records/batch-header";
import type { Scope } from "../../harness/scope";
import type { Meter } from "../../measure/meter";
import { connectFrames } from "../frame-socket";
import { FETCH, requireNoError } from "./codecs";

/** The Java consumer's defaults. */
const LIMITS = { maxWaitMs: 500, minBytes: 1, maxBytes: 50 * 2 ** 20 };
const MAX_PARTITION_BYTES = 2 ** 20;

export interface Reader {
  readonly port: number;
  readonly topic: string;
  readonly partitions: readonly number[];
  readonly valueBytes: number;
  /** Starts a partition again at its end, instead of waiting there. */
  readonly repeat: boolean;
  /** Takes the place of the fetch's round trip as the latency. Called for each batch. */
  batchLatencyMs?(): number;
}

/** Reads from offset 0 on one connection, with one fetch in flight, until the scope closes. */
export function startReader(scope: Scope, reader: Reader, meter: Meter): void {
  const offsets = new Map(reader.partitions.map((partition) => [partition, 0]));
  let sentAt = 0;

  function countBatches(records: Buffer, firstOffset: number): number {
    let offset = firstOffset;
    for (let at = 0; at + BATCH_HEADER_BYTES <= records.length; at += batchSize(records, at)) {
      // Kafka cuts the last batch short at the byte limit.
      if (at + batchSize(records, at) > records.length) break;
      if (baseOffsetOf(records, at) !== offset) {
        throw new Error(`Fetch returned offset ${baseOffsetOf(records, at)} where ${offset} was next`);
      }
      offset = endOffsetOf(records, at);
      meter.count(recordCountOf(records, at), reader.valueBytes);
      if (reader.batchLatencyMs) meter.recordLatency(reader.batchLatencyMs());
    }
    return offset;
  }

  function send(): void {
    const partitions = [...offsets].map(([index, fetchOffset]) => ({
      index,
      fetchOffset,
      maxBytes: MAX_PARTITION_BYTES,
    }));
    const request = FETCH.write({ ...LIMITS, topics: [{ name: reader.topic, partitions }] });
    sentAt = performance.now();
    socket.write(request);
  }

  const socket = connectFrames(scope, reader.port, {
    onFrame(bytes, start, end) {
      if (!reader.batchLatencyMs) meter.recordLatency(performance.now() - sentAt);
      const response = FETCH.read(bytes, start, end);
      requireNoError("Fetch", response.errorCode);
      for (const { index, errorCode, highWatermark, records } of response.topics[0]?.partitions ?? []) {
        requireNoError("Fetch", errorCode);
        if (!records?.length) continue;
        const offset = countBatches(records, offsets.get(index) ?? 0);
        // A partition that was served goes last, so that the response's byte limit starves none.
        offsets.delete(index);
        offsets.set(index, reader.repeat && offset === highWatermark ? 0 : offset);
      }
      send();
    },
  });
  send();
}

/** Readers that count only whole batches, and only those that start where the last one ended. */
import { READ_COMMITTED } from "../../../engine/protocols/kafka/wire/families/records";
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSize,
  endOffsetOf,
  isMarker,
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
  /** Reads as `read_committed`, and fails on an aborted transaction. */
  readonly committedOnly?: boolean;
  /** Names only the partitions that have moved, in a fetch session. Fails if the broker gives it none. */
  readonly inSession?: boolean;
  /** Called for each batch, to record latencies in place of the fetch's round trip. */
  onBatch?(startOffset: number, endOffset: number, records: Buffer, at: number): void;
}

/** Reads from offset 0 on one connection, with one fetch in flight, until the scope closes. */
export function startReader(scope: Scope, reader: Reader, meter: Meter): void {
  const offsets = new Map(reader.partitions.map((partition) => [partition, 0]));
  const isolationLevel = reader.committedOnly ? READ_COMMITTED : 0;
  const session = { sessionId: 0, sessionEpoch: reader.inSession ? 0 : -1 };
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
      if (isMarker(records, at)) continue;
      meter.count(recordCountOf(records, at), reader.valueBytes);
      reader.onBatch?.(baseOffsetOf(records, at), offset, records, at);
    }
    return offset;
  }

  function send(named: Iterable<[number, number]>): void {
    const partitions = [...named].map(([index, fetchOffset]) => ({
      index,
      fetchOffset,
      maxBytes: MAX_PARTITION_BYTES,
    }));
    const topics = partitions.length > 0 ? [{ name: reader.topic, partitions }] : [];
    const request = FETCH.write({ ...LIMITS, ...session, isolationLevel, topics });
    sentAt = performance.now();
    socket.write(request);
  }

  const socket = connectFrames(scope, reader.port, {
    onFrame(bytes, start, end) {
      if (!reader.onBatch) meter.recordLatency(performance.now() - sentAt);
      const response = FETCH.read(bytes, start, end);
      requireNoError("Fetch", response.errorCode);
      const moved: [number, number][] = [];
      for (const partition of response.topics[0]?.partitions ?? []) {
        const { index, errorCode, highWatermark, abortedTransactions, records } = partition;
        requireNoError("Fetch", errorCode);
        if (abortedTransactions?.length) throw new Error("Fetch returned an aborted transaction");
        if (!records?.length) continue;
        const offset = countBatches(records, offsets.get(index) ?? 0);
        const next = reader.repeat && offset === highWatermark ? 0 : offset;
        // A partition that was served goes last, so that the response's byte limit starves none.
        offsets.delete(index);
        offsets.set(index, next);
        moved.push([index, next]);
      }
      if (reader.inSession) {
        if (response.sessionId === 0) throw new Error("The broker keeps no fetch session");
        session.sessionId = response.sessionId;
        session.sessionEpoch++;
      }
      send(reader.inSession ? moved : offsets);
    },
  });
  send(offsets);
}

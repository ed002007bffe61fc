import { BrokerError } from "../../common/errors";
import {
  baseSequenceOf,
  isMarker,
  offsetCountOf,
  producerEpochOf,
  producerIdOf,
} from "../../records/batch-header";
import { readMarker } from "../../records/marker";
import type { ProducerSummary } from "../types";

/** A Kafka producer has at most this many batches in flight. */
const REMEMBERED_BATCHES = 5;
const SEQUENCE_COUNT = 2 ** 31;
const PRODUCER_EXPIRY_MS = 24 * 60 * 60 * 1000;
const MAX_PRODUCERS = 20_000;

type RecentBatch = readonly [baseSequence: number, count: number, baseOffset: number];

interface Producer {
  readonly id: number;
  epoch: number;
  seenAt: number;
  /** Batches of its that the log no longer has may lie between those remembered and its next. */
  mayBeAhead: boolean;
  /** Empty if only a marker was seen in this epoch. */
  recent: RecentBatch[];
  /** The number of the last transaction that a marker ended in this epoch. */
  ended?: number;
}

function expectedOf({ recent, epoch }: Producer, batchEpoch: number): number {
  const last = recent[recent.length - 1];
  return batchEpoch > epoch || !last ? 0 : (last[0] + last[1]) % SEQUENCE_COUNT;
}

/** The table as it stood when the partition ended at `offset`. */
export interface ProducerSnapshot {
  readonly offset: number;
  readonly producers: readonly Producer[];
}

/** The idempotent producers of one partition. */
export class ProducerTable {
  private readonly producers: Map<number, Producer>;
  /** By producer id: the lowest sequence at which one that skips was asked to try again. */
  private askedAgain: Map<number, number> | undefined;

  constructor(snapshot: ProducerSnapshot) {
    this.producers = new Map(structuredClone(snapshot.producers).map((each) => [each.id, each]));
  }

  get isEmpty(): boolean {
    return this.producers.size === 0;
  }

  /** The offset that a repeated batch got (0 for a marker), or nothing for the next in line. Throws for any other. */
  check(batch: Buffer): number | undefined {
    const producer = this.producers.get(producerIdOf(batch));
    if (!producer) return undefined;
    const epoch = producerEpochOf(batch);
    const sequence = baseSequenceOf(batch);
    if (epoch < producer.epoch) {
      throw new BrokerError(
        "STALE_PRODUCER_EPOCH",
        `Producer epoch ${epoch} was replaced by ${producer.epoch}`,
      );
    }
    if (isMarker(batch)) return this.hasEnded(batch, readMarker(batch).number) ? 0 : undefined;
    const expected = expectedOf(producer, epoch);
    if (sequence === expected || (producer.recent.length === 0 && producer.mayBeAhead)) return undefined;
    const count = offsetCountOf(batch);
    const repeated = producer.recent.find((recent) => recent[0] === sequence && recent[1] === count);
    if (repeated && epoch === producer.epoch) return repeated[2];
    const isAhead = (sequence - expected + SEQUENCE_COUNT) % SEQUENCE_COUNT < SEQUENCE_COUNT / 2;
    if (producer.mayBeAhead && isAhead) return undefined;
    throw new BrokerError(
      "OUT_OF_ORDER_SEQUENCE",
      `Expected sequence number ${expected} and got ${sequence}`,
    );
  }

  /**
   * A producer that skips sequences had batches that the log has lost, or has some that went astray in a failover.
   * Clients retry in order, so it is refused once: whatever it sends then is its oldest batch.
   */
  mayHaveOvertaken(batch: Buffer): boolean {
    const id = producerIdOf(batch);
    const sequence = baseSequenceOf(batch);
    const producer = this.producers.get(id);
    if (producer && (!producer.mayBeAhead || sequence === expectedOf(producer, producerEpochOf(batch))))
      return false;
    if (sequence <= 0) return false;
    const asked = this.askedAgain?.get(id);
    if (asked !== undefined) return sequence > asked;
    if (!this.askedAgain || this.askedAgain.size >= MAX_PRODUCERS) this.askedAgain = new Map();
    this.askedAgain.set(id, sequence);
    return true;
  }

  /** Whether the transaction with this number, of the batch's producer and epoch, has had its marker. */
  hasEnded(batch: Buffer, number: number): boolean {
    const producer = this.producers.get(producerIdOf(batch));
    return producer?.epoch === producerEpochOf(batch) && number <= (producer.ended ?? 0);
  }

  summaries(): ProducerSummary[] {
    return Array.from(this.producers.values(), ({ id, epoch, recent, seenAt, ended = 0 }) => {
      const [sequence, count] = recent.at(-1) ?? [0, 0];
      return {
        producerId: id,
        epoch,
        lastSequence: (sequence + count - 1) % SEQUENCE_COUNT,
        seenAt,
        endedTransaction: ended,
        transactionStartOffset: -1,
      };
    });
  }

  add(batch: Buffer, baseOffset: number, now: number): void {
    const id = producerIdOf(batch);
    const epoch = producerEpochOf(batch);
    let producer = this.producers.get(id);
    if (producer?.epoch !== epoch) {
      if (this.producers.size >= MAX_PRODUCERS) this.forgetStalest();
      producer = { id, epoch, seenAt: now, mayBeAhead: producer?.mayBeAhead ?? true, recent: [] };
      this.producers.set(id, producer);
    }
    producer.seenAt = now;
    if (isMarker(batch)) {
      producer.ended = readMarker(batch).number;
      return;
    }
    producer.mayBeAhead = false;
    this.askedAgain?.delete(id);
    if (
      producer.recent.push([baseSequenceOf(batch), offsetCountOf(batch), baseOffset]) > REMEMBERED_BATCHES
    ) {
      producer.recent.shift();
    }
  }

  /** For a replay that meets offsets which hold nothing any more. */
  noteGap(): void {
    for (const producer of this.producers.values()) producer.mayBeAhead = true;
  }

  snapshot(offset: number, now: number): ProducerSnapshot {
    this.forgetSeenBefore(now - PRODUCER_EXPIRY_MS);
    return {
      offset,
      producers: [...this.producers.values()].map((each) => ({ ...each, recent: [...each.recent] })),
    };
  }

  private forgetStalest(): void {
    const byAge = [...this.producers.values()].sort((a, b) => a.seenAt - b.seenAt);
    for (const { id } of byAge.slice(0, MAX_PRODUCERS / 10)) this.producers.delete(id);
  }

  private forgetSeenBefore(time: number): void {
    for (const { id, seenAt } of this.producers.values()) if (seenAt < time) this.producers.delete(id);
  }
}

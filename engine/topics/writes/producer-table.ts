import { BrokerError } from "../../common/errors";
import { baseSequenceOf, offsetCountOf, producerEpochOf, producerIdOf } from "../../records/batch-header";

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
  recent: RecentBatch[];
}

/** The table as it stood when the partition ended at `offset`. */
export interface ProducerSnapshot {
  readonly offset: number;
  readonly producers: readonly Producer[];
}

/** The idempotent producers of one partition. */
export class ProducerTable {
  private readonly producers: Map<number, Producer>;

  constructor(snapshot: ProducerSnapshot) {
    this.producers = new Map(structuredClone(snapshot.producers).map((each) => [each.id, each]));
  }

  get isEmpty(): boolean {
    return this.producers.size === 0;
  }

  /** The offset that a repeated batch got, or nothing for the next in line. Throws for any other. */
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
    const last = producer.recent[producer.recent.length - 1] as RecentBatch;
    const expected = epoch > producer.epoch ? 0 : (last[0] + last[1]) % SEQUENCE_COUNT;
    if (sequence === expected) return undefined;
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

  add(batch: Buffer, baseOffset: number, now: number): void {
    const id = producerIdOf(batch);
    const epoch = producerEpochOf(batch);
    let producer = this.producers.get(id);
    if (producer?.epoch !== epoch) {
      if (this.producers.size >= MAX_PRODUCERS) this.forgetStalest();
      producer = { id, epoch, seenAt: now, mayBeAhead: false, recent: [] };
      this.producers.set(id, producer);
    }
    producer.seenAt = now;
    producer.mayBeAhead = false;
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

/** Counts of traffic over some time, with a histogram of ack latencies. */

export interface Rates {
  messagesIn: number;
  messagesOut: number;
  bytesIn: number;
  bytesOut: number;
}

/** Rates are per second. A latency is null when nothing was acknowledged. */
export interface Traffic extends Rates {
  ackP50Ms: number | null;
  ackP99Ms: number | null;
}

/** Bucket `b` ends at 2 ** ((b + 1) / 4 - 6) ms, from 19 µs to 65 s. Each is 19% wider than the one before. */
export const BUCKETS_PER_DOUBLING = 4;
const FIRST_EXPONENT = -6;
export const BUCKET_COUNT = 22 * BUCKETS_PER_DOUBLING;

export function bucketOf(latencyMs: number): number {
  const bucket = Math.ceil((Math.log2(latencyMs) - FIRST_EXPONENT) * BUCKETS_PER_DOUBLING) - 1;
  return bucket > 0 ? Math.min(bucket, BUCKET_COUNT - 1) : 0;
}

export function bucketStartMs(bucket: number): number {
  return 2 ** (bucket / BUCKETS_PER_DOUBLING + FIRST_EXPONENT);
}

export class Meter {
  messagesIn = 0;
  messagesOut = 0;
  bytesIn = 0;
  bytesOut = 0;
  acks = 0;
  latencySumMs = 0;
  readonly buckets = new Float64Array(BUCKET_COUNT);

  countIn(messages: number, bytes: number, latencyMs: number, bucket: number): void {
    this.messagesIn += messages;
    this.bytesIn += bytes;
    this.acks++;
    this.latencySumMs += latencyMs;
    (this.buckets[bucket] as number)++;
  }

  countOut(messages: number, bytes: number): void {
    this.messagesOut += messages;
    this.bytesOut += bytes;
  }

  add(other: Meter): void {
    this.countOut(other.messagesOut, other.bytesOut);
    if (other.acks === 0) return;
    this.messagesIn += other.messagesIn;
    this.bytesIn += other.bytesIn;
    this.acks += other.acks;
    this.latencySumMs += other.latencySumMs;
    for (let bucket = 0; bucket < BUCKET_COUNT; bucket++) {
      (this.buckets[bucket] as number) += other.buckets[bucket] as number;
    }
  }

  clear(): void {
    if (this.acks > 0) this.buckets.fill(0);
    this.messagesIn = this.messagesOut = this.bytesIn = this.bytesOut = this.acks = this.latencySumMs = 0;
  }

  latencyAt(quantile: number): number | null {
    if (this.acks === 0) return null;
    let rank = quantile * this.acks;
    let bucket = 0;
    while (rank > (this.buckets[bucket] as number)) rank -= this.buckets[bucket++] as number;
    return bucketStartMs(bucket + rank / (this.buckets[bucket] as number));
  }
}

import { recordsOf } from "../records/read-records";
import { batchesOf } from "../storage/log-walk";
import type { Partition, Topics } from "./types";
import { appendRecords } from "./writes/publish";

/** Tombstones serve no consumer here, only a replica that is catching up. */
const TOMBSTONE_RETENTION_MS = 60 * 60 * 1000;

/**
 * The broker's own state, as keys and values in a compacted topic that no client can see. It is as durable
 * as any topic, with no second mechanism.
 */
export class InternalTable {
  private constructor(private readonly partition: Partition) {}

  static async open(topics: Topics, name: string): Promise<InternalTable> {
    const settings = { cleanupPolicy: "compact", tombstoneRetentionMs: TOMBSTONE_RETENTION_MS } as const;
    const topic =
      topics.find(name, "internal") ??
      (await topics.create({ name, namespace: "internal", partitions: 1, settings }));
    return new InternalTable(topics.partition(topic, 0) as Partition);
  }

  /** Commits all the changes or none. A null value deletes its key. */
  async write(changes: Iterable<readonly [key: string, value: Buffer | null]>): Promise<void> {
    const timestamp = Date.now();
    const records = Array.from(changes, ([key, value]) => ({
      key: Buffer.from(key),
      value,
      headers: [],
      timestamp,
    }));
    // Internal traffic is not counted, so the protocol has no effect.
    await appendRecords(this.partition, records, "http");
  }

  /** Rejects on damage, since state with a hole in it would be wrong. */
  async load(): Promise<Map<string, Buffer>> {
    const values = new Map<string, Buffer>();
    const { spans, highWatermark } = this.partition;
    for (const { log, startOffset } of spans) {
      for await (const batch of batchesOf(log, startOffset, highWatermark)) {
        for (const { key, value } of await recordsOf(batch)) {
          if (value) values.set(String(key), Buffer.from(value));
          else values.delete(String(key));
        }
      }
    }
    return values;
  }
}

import { Pacer } from "../../common/pacer";
import { entryPagesOf } from "../../storage/log-walk";
import type { Partition } from "../../topics/types";

const DAY_MS = 24 * 60 * 60 * 1000;

const dayOf = (time: number): number => Math.floor(time / DAY_MS);

/** What waits for a partition's next file, by the index alone. It grows with the log, and sees each batch once. */
export class Survey {
  endOffset: number;
  bytes = 0;
  /** Of the first batch. Absent while there is none. */
  appendedAt: number | undefined;
  /** Where the last sealed segment ends. */
  sealedTo: number;
  /** The next batch belongs in another file. */
  isFull = false;
  private segment: number | undefined;

  constructor(
    readonly startOffset: number,
    private readonly fileBytes: number,
  ) {
    this.endOffset = this.sealedTo = startOffset;
  }

  async extend(partition: Partition, upTo: number): Promise<void> {
    if (this.isFull || upTo <= this.endOffset) return;
    const pacer = new Pacer();
    for (const { engine, log, endOffset } of partition.spans) {
      if (endOffset <= this.endOffset) continue;
      for await (const entries of entryPagesOf(log, this.endOffset)) {
        for (const entry of entries) {
          if (entry.endOffset > upTo) return this.reach(Math.min(upTo, entry.baseOffset));
          this.appendedAt ??= entry.appendedAt;
          this.isFull = this.bytes >= this.fileBytes || dayOf(entry.appendedAt) !== dayOf(this.appendedAt);
          if (this.isFull) return;
          // A `kv` file is shared, and its end says nothing of this topic.
          const segment = engine === "segment" ? entry.segmentId : -1;
          if (this.segment !== undefined && segment !== this.segment) this.sealedTo = this.endOffset;
          this.segment = segment;
          this.endOffset = entry.endOffset;
          this.bytes += entry.sizeBytes;
        }
        if (pacer.due) await pacer.rest();
      }
    }
    this.reach(upTo);
  }

  /** Over offsets that hold nothing. */
  private reach(offset: number): void {
    this.endOffset = Math.max(this.endOffset, offset);
  }
}

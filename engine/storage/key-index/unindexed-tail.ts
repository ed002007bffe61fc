import type { Pacer } from "../../common/pacer";
import { offsetCountOf } from "../../records/batch-header";
import type { FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import { placesOf } from "./entry-collector";
import type { OffsetRange } from "./offset-range";

/** Which offsets of which logs lie after the indexed part of a shared file. Lookups share one pass over it. */
export class UnindexedTail {
  private readonly rangeByLog = new Map<number, OffsetRange>();
  private endPosition: number;
  private isDamaged = false;
  private scanning: Promise<void> | undefined;

  constructor(
    private readonly file: FrameFile,
    readonly startPosition: number,
  ) {
    this.endPosition = startPosition;
  }

  /** A range that holds all of the log's batches that lie here now. */
  async rangeOf(logId: number, pacer: Pacer): Promise<OffsetRange | undefined> {
    for (const { written } = this.file; this.endPosition < written; ) {
      this.scanning ??= this.scanTo(written, pacer).finally(() => {
        this.scanning = undefined;
      });
      await this.scanning;
    }
    // A damaged frame may have been any log's.
    if (this.isDamaged) return { start: 0, end: Infinity };
    const range = this.rangeByLog.get(logId);
    return range && { ...range };
  }

  private async scanTo(position: number, pacer: Pacer): Promise<void> {
    const scan = new FrameScan(this.file, {
      from: this.endPosition,
      to: position,
      onDamage: () => (this.isDamaged = true),
    });
    while (scan.next() || (await scan.refill())) {
      const { frame } = scan;
      if (!frame.holdsBatch) continue;
      const count = offsetCountOf(frame.bytes, frame.payloadAt);
      for (const { logId, baseOffset } of placesOf(this.file, frame)) {
        const { start = baseOffset, end = 0 } = this.rangeByLog.get(logId) ?? {};
        this.rangeByLog.set(logId, {
          start: Math.min(start, baseOffset),
          end: Math.max(end, baseOffset + count),
        });
      }
      if (pacer.due) await pacer.rest();
    }
    this.endPosition = position;
  }
}

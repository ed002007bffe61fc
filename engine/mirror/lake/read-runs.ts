import { giveBack } from "../../common/buffer-pool";
import { hasCode } from "../../common/errors";
import { baseOffsetOf, batchesIn, endOffsetOf, recordCountOf } from "../../records/batch-header";
import type { StableView } from "../../topics/transactions/stable-view";
import type { Partition } from "../../topics/types";
import { messagesIn } from "./gaps";

const READ_BYTES = 1024 * 1024;

export interface Range {
  readonly startOffset: number;
  readonly endOffset: number;
  /** From here on, an offset that holds nothing is a message that the lake has missed. */
  readonly wholeFrom: number;
}

/** So many messages just below `offset` are damaged or gone. */
export interface Loss {
  readonly offset: number;
  readonly count: number;
}

/** Copies of the batches in a range that hold committed messages. */
export async function readRuns(
  partition: Partition,
  view: StableView,
  { startOffset, endOffset, wholeFrom }: Range,
  signal: AbortSignal,
): Promise<{ runs: Uint8Array[]; losses: Loss[] }> {
  // A power cut must not give these offsets to other messages.
  if (partition.topic.settings.flush === "interval") await partition.spans.at(-1)?.log.progress.sync();
  const runs: Uint8Array[] = [];
  const losses: Loss[] = [];
  for (let offset = startOffset; offset < endOffset; ) {
    signal.throwIfAborted();
    try {
      const run = await partition.read(offset, READ_BYTES, endOffset);
      if (run.length === 0) throw new Error(`The partition no longer reaches offset ${offset}`);
      const copy = Buffer.allocUnsafeSlow(run.length);
      let size = 0;
      for (const batch of batchesIn(run)) {
        if (view.shows(batch)) size += batch.copy(copy, size);
        const from = Math.max(offset, wholeFrom);
        offset = endOffsetOf(batch);
        const count = baseOffsetOf(batch) < from ? 0 : messagesIn(offset - from - recordCountOf(batch));
        if (count > 0) losses.push({ offset, count });
      }
      giveBack(run);
      if (size > 0) runs.push(copy.subarray(0, size));
    } catch (error) {
      // Another replica can repair it, so that is waited for.
      if (!hasCode(error, "DATA_DAMAGED") || partition.replicaState.replicas.length > 1) throw error;
      const span = partition.spans.find((each) => each.endOffset > offset);
      const [entry] = (await span?.log.entries(offset, 1)) ?? [];
      if (!entry) throw error;
      losses.push({ offset: entry.endOffset, count: entry.endOffset - Math.max(offset, entry.baseOffset) });
      offset = entry.endOffset;
    }
  }
  return { runs, losses };
}

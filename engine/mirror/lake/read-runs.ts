import { giveBack } from "../../common/buffer-pool";
import { hasCode } from "../../common/errors";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import type { StableView } from "../../topics/transactions/stable-view";
import type { Partition } from "../../topics/types";

const READ_BYTES = 1024 * 1024;

/** Copies of the batches in a range that hold committed messages, and how many offsets are lost to damage. */
export async function readRuns(
  partition: Partition,
  view: StableView,
  { startOffset, endOffset }: { readonly startOffset: number; readonly endOffset: number },
  signal: AbortSignal,
): Promise<{ runs: Uint8Array[]; damaged: number }> {
  // A power cut must not give these offsets to other messages.
  if (partition.topic.settings.flush === "interval") await partition.spans.at(-1)?.log.progress.sync();
  const runs: Uint8Array[] = [];
  let damaged = 0;
  for (let offset = startOffset; offset < endOffset; ) {
    signal.throwIfAborted();
    try {
      const run = await partition.read(offset, READ_BYTES, endOffset);
      if (run.length === 0) throw new Error(`The partition no longer reaches offset ${offset}`);
      const copy = Buffer.allocUnsafeSlow(run.length);
      let size = 0;
      for (const batch of batchesIn(run)) {
        if (view.shows(batch)) size += batch.copy(copy, size);
        offset = endOffsetOf(batch);
      }
      giveBack(run);
      if (size > 0) runs.push(copy.subarray(0, size));
    } catch (error) {
      // Another replica can repair it, so that is waited for.
      if (!hasCode(error, "DATA_DAMAGED") || partition.replicaState.replicas.length > 1) throw error;
      const span = partition.spans.find((each) => each.endOffset > offset);
      const [entry] = (await span?.log.entries(offset, 1)) ?? [];
      if (!entry) throw error;
      damaged += entry.endOffset - Math.max(offset, entry.baseOffset);
      offset = entry.endOffset;
    }
  }
  return { runs, damaged };
}

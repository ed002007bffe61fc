import { Pacer } from "../../common/pacer";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { type RecordCursor, readableCursorOver } from "../../records/read-records";
import { moveBy } from "../../topics/gaps";
import type { StableView } from "../../topics/transactions/stable-view";
import type { Partition } from "../../topics/types";
import type { TreeValue } from "./types";
import { payloadViewOf } from "./views";

const READ_BYTES = 256 * 1024;
const MAX_WINDOW_OFFSETS = 256;
const BUDGET_BYTES = 8 * 1024 * 1024;
/** How far back a last message is looked for, past markers and aborted transactions. */
const LAST_WITHIN_OFFSETS = 1_000;

export const treeValueOf = (record: RecordCursor): TreeValue => ({
  ...payloadViewOf(record.value()),
  timestamp: record.timestamp,
});

/**
 * Visits the committed records from `floor` on, a window at a time: the newest window first, and each in offset
 * order. It stops after 8 MiB, or after a window in which `visit` returned false. Resolves with where it got to.
 */
export async function visitNewest(
  partition: Partition,
  view: StableView,
  floor: number,
  visit: (record: RecordCursor) => boolean,
): Promise<number> {
  const pacer = new Pacer();
  const { gaps } = partition;
  const lowest = Math.max(floor, partition.startOffset);
  let end = view.endOffset;
  let wantsMore = true;
  for (let size = 1, readBytes = 0; wantsMore && end > lowest && readBytes < BUDGET_BYTES; ) {
    const start = Math.max(lowest, moveBy(gaps, end, -size));
    for (let offset = start; offset < end; offset = moveBy(gaps, offset, 0)) {
      const bytes = await partition.read(offset, size === 1 ? 1 : READ_BYTES, end);
      if (bytes.length === 0) break;
      for (const batch of batchesIn(bytes)) {
        offset = endOffsetOf(batch);
        if (!view.shows(batch)) continue;
        const record = await readableCursorOver(batch);
        if (!record) continue;
        readBytes += record.bytes.length;
        while (record.next())
          if (record.offset >= start && record.offset < end && !visit(record)) wantsMore = false;
        if (pacer.due) await pacer.rest();
      }
    }
    end = start;
    size = Math.min(MAX_WINDOW_OFFSETS, 2 * size);
  }
  return end;
}

export async function lastValueOf(partition: Partition): Promise<TreeValue | undefined> {
  const view = await partition.stableView();
  let last: TreeValue | undefined;
  await visitNewest(
    partition,
    view,
    moveBy(partition.gaps, view.endOffset, -LAST_WITHIN_OFFSETS),
    (record) => {
      last = treeValueOf(record);
      return false;
    },
  );
  return last;
}

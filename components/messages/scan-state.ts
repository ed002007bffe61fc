/** What a scan has found and covered so far, page by page. */
import type { MessagePage, MessageView, UnreadableRange } from "@/engine/admin/types";

type Coverage = MessagePage["scanned"][number];

export interface ScanState {
  readonly messages: readonly MessageView[];
  /** One range for each partition, since each page goes on where the one before stopped. */
  readonly covered: readonly Coverage[];
  readonly unreadable: readonly UnreadableRange[];
  readonly scannedOffsets: number;
  readonly remainingOffsets: number;
  /** Undefined before the first page, and null after the last. */
  readonly cursor: string | null | undefined;
}

export const NOT_STARTED: ScanState = {
  messages: [],
  covered: [],
  unreadable: [],
  scannedOffsets: 0,
  remainingOffsets: 0,
  cursor: undefined,
};

export function addPage(state: ScanState, page: MessagePage): ScanState {
  const covered = new Map(state.covered.map((range) => [range.partition, range]));
  for (const range of page.scanned) {
    const before = covered.get(range.partition) ?? range;
    covered.set(range.partition, {
      partition: range.partition,
      startOffset: Math.min(before.startOffset, range.startOffset),
      endOffset: Math.max(before.endOffset, range.endOffset),
    });
  }
  return {
    messages: page.items.length > 0 ? [...state.messages, ...page.items] : state.messages,
    covered: [...covered.values()].sort((a, b) => a.partition - b.partition),
    unreadable: [...state.unreadable, ...page.unreadable],
    scannedOffsets: state.scannedOffsets + page.scannedOffsets,
    remainingOffsets: page.remainingOffsets,
    cursor: page.nextCursor,
  };
}

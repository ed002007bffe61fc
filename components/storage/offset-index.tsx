import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { IndexEntryView, SegmentRef } from "@/engine/admin/types";
import { POLL_MS, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatTimestamp } from "../format/time";
import { formatBytes, formatCount, formatOffsets } from "../format/units";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";

const PAGE_SIZE = 15;

const COLUMNS: readonly Column<IndexEntryView>[] = [
  {
    header: "Batch",
    className: "lg:w-64",
    cell: ({ offset, endOffset }) => (
      <ViewLink view={{ batch: offset }} className={ROW_LINK}>
        {formatOffsets({ startOffset: offset, endOffset })}
      </ViewLink>
    ),
  },
  {
    header: "Latest time so far",
    className: "max-sm:hidden",
    cell: ({ timestamp }) => formatTimestamp(timestamp),
  },
  {
    header: "Byte position",
    className: "w-28 text-right lg:w-40",
    cell: ({ position }) => formatCount(position),
  },
  { header: "Size", className: "w-22 text-right lg:w-32", cell: ({ size }) => formatBytes(size) },
];

export function OffsetIndex(segment: SegmentRef): ReactNode {
  const view = useViewState();
  // It may lie in another segment than the one chosen since.
  const offset = view.text("segment") ? undefined : view.count("at");
  const query = useQuery(
    trpc.segments.index.queryOptions(
      { ...segment, limit: PAGE_SIZE, offset, cursor: view.text("entries") },
      // Only the last page grows.
      {
        placeholderData: keepPreviousData,
        refetchInterval: ({ state }) => (state.data?.nextCursor ? false : POLL_MS),
      },
    ),
  );
  return (
    <Loaded query={query}>
      {({ items, nextCursor }) => (
        <>
          {items.length > 0 ? (
            <DataTable
              label="Index entries"
              columns={COLUMNS}
              rows={items}
              rowId={(entry) => entry.offset}
              selectedId={
                items.find(
                  (entry) => offset !== undefined && entry.offset <= offset && offset < entry.endOffset,
                )?.offset
              }
            />
          ) : (
            <EmptyState
              title="No entries here"
              description="Retention or compaction has removed these batches."
            />
          )}
          <Pager parameter="entries" nextCursor={nextCursor}>
            One entry for each batch. Choose one to open the batch it points at.
          </Pager>
        </>
      )}
    </Loaded>
  );
}

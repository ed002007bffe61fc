import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ArrowRight, KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import type { KeyIndexSectionView, KeyIndexSlotView, SegmentRef } from "@/engine/admin/types";
import { POLL_MS, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatBytes, formatCount, formatHex32 } from "../format/units";
import { type Column, DataTable } from "../ui/data-table";
import { Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";

const PAGE_SIZE = 10;

const SECTION_COLUMNS: readonly Column<KeyIndexSectionView & { id: number }>[] = [
  { header: "Section", className: "w-20", cell: ({ id }) => id },
  {
    header: "Bytes of the log",
    cell: ({ startPosition, endPosition }) => `${formatCount(startPosition)} – ${formatCount(endPosition)}`,
  },
  {
    header: "Slots",
    className: "w-32 text-right max-sm:hidden",
    cell: ({ slotCount }) => formatCount(slotCount),
  },
  {
    header: "Entries",
    className: "w-22 text-right lg:w-32",
    cell: ({ entryCount }) => formatCount(entryCount),
  },
];

function Chain({ chain, chainLength }: KeyIndexSlotView): ReactNode {
  return (
    <ol className="flex items-center gap-1 overflow-x-auto py-1.5 text-xs lg:flex-wrap">
      {chain.map(({ hash, offset }, position) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a chain can hold the same entry twice
        <li key={position} className="flex items-center gap-1">
          {position > 0 && <ArrowRight className="size-3 text-muted" />}
          <ViewLink
            view={{ batch: offset }}
            className="rounded-sm border bg-canvas px-1.5 py-0.5 font-mono hover:border-accent"
          >
            <span className="text-muted">{formatHex32(hash)}</span>{" "}
            <span className="text-accent">@{offset}</span>
          </ViewLink>
        </li>
      ))}
      {chainLength > chain.length && (
        <li className="text-muted">and {formatCount(chainLength - chain.length)} more</li>
      )}
    </ol>
  );
}

const SLOT_COLUMNS: readonly Column<KeyIndexSlotView>[] = [
  { header: "Section", className: "w-18 sm:w-20", cell: ({ section }) => section },
  { header: "Slot", className: "w-16 sm:w-24", cell: ({ slot }) => formatCount(slot) },
  { header: "Length", className: "w-20 max-sm:hidden", cell: ({ chainLength }) => formatCount(chainLength) },
  { header: "Chain", cell: (slot) => <Chain {...slot} /> },
];

export function KeyIndex(segment: SegmentRef): ReactNode {
  const query = useQuery(
    trpc.segments.keyIndex.queryOptions(
      { ...segment, limit: PAGE_SIZE, cursor: useViewState().text("entries") },
      {
        placeholderData: keepPreviousData,
        refetchInterval: ({ state }) => (state.data?.file ? false : POLL_MS),
      },
    ),
  );
  return (
    <Loaded query={query}>
      {({ file, sections, unindexedBytes, items, nextCursor }) =>
        file === null ? (
          <EmptyState
            icon={KeyRound}
            title="This segment has no key index"
            description={`One is built in the background as a file grows, and memory has none. Lookups scan these ${formatBytes(unindexedBytes)}, so their answers are complete all the same.`}
          />
        ) : (
          <>
            <p className="wrap-anywhere border-t px-4 py-3 text-muted text-xs">
              <span className="font-mono text-ink">{file}</span> holds a hash table for each section of the
              log.
              {unindexedBytes > 0 &&
                ` Lookups scan the ${formatBytes(unindexedBytes)} that it does not cover yet.`}
            </p>
            <div className="max-h-72 overflow-y-auto">
              <DataTable
                label="Sections"
                columns={SECTION_COLUMNS}
                rows={sections.map((section, id) => ({ ...section, id }))}
                rowId={({ id }) => id}
              />
            </div>
            {items.length > 0 ? (
              <DataTable
                label="Slots"
                columns={SLOT_COLUMNS}
                rows={items}
                rowId={({ section, slot }) => `${section} ${slot}`}
              />
            ) : (
              <p className="border-t p-4 text-muted">
                No slot here holds a key, tag or id of this partition.
              </p>
            )}
            <Pager parameter="entries" nextCursor={nextCursor}>
              The slots in use. Each link is the hash of a key, tag or id, and a batch that holds it.
            </Pager>
          </>
        )
      }
    </Loaded>
  );
}

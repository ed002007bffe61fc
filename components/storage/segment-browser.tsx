import { useQuery } from "@tanstack/react-query";
import { HardDrive } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { PartitionRef, SegmentRef, SegmentView } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { formatBytes, formatOffsets } from "../format/units";
import { PlaceLabel } from "../mirror/labels";
import { SendCommand } from "../topics/first-message";
import { Card } from "../ui/card";
import { Segmented } from "../ui/choice";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { Input } from "../ui/field";
import { EngineLabel } from "../ui/labels";
import { Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { KeyIndex } from "./key-index";
import { OffsetIndex } from "./offset-index";
import { goTo } from "./place";

const PAGE_SIZE = 8;

const COLUMNS: readonly Column<SegmentView>[] = [
  {
    header: "Offsets",
    className: "lg:w-64",
    cell: (segment) => (
      <ViewLink view={goTo("segment", segment.id)} className={ROW_LINK}>
        {formatOffsets(segment)}
      </ViewLink>
    ),
  },
  { header: "Engine", className: "w-22 lg:w-32", cell: ({ engine }) => <EngineLabel engine={engine} /> },
  {
    header: "File",
    className: "max-lg:hidden",
    cell: ({ file }) => <span className="font-mono text-muted text-xs">{file ?? "–"}</span>,
  },
  { header: "Where", className: "w-14 sm:w-40", cell: ({ place }) => <PlaceLabel place={place} /> },
  { header: "Size", className: "w-22 text-right", cell: ({ bytes }) => formatBytes(bytes) },
];

function SegmentIndexes({ segment, description }: { segment: SegmentRef; description: string }): ReactNode {
  const index = useViewState().oneOf("index", ["key"]) ?? "offset";
  return (
    <Card
      title="Index"
      description={description}
      actions={
        <Segmented
          label="Index"
          value={index}
          options={[
            ["offset", "By offset and time"],
            ["key", "By key, tag and id"],
          ]}
          onChange={(next) => changeView({ segment: segment.segment, ...goTo("index", next) }, "replace")}
        />
      }
    >
      {index === "key" ? <KeyIndex {...segment} /> : <OffsetIndex {...segment} />}
    </Card>
  );
}

/** Both lists then begin with what holds the offset. */
function OffsetFinder({ offset }: { offset: number | undefined }): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (offset !== undefined) form.current?.scrollIntoView({ block: "center" });
  }, [offset]);
  return (
    <form
      ref={form}
      className="flex items-center gap-2"
      action={(fields) => changeView(goTo("at", String(fields.get("at")) || undefined))}
    >
      {offset !== undefined && (
        <ViewLink view={goTo("at", undefined)} className="link whitespace-nowrap text-xs">
          From the start
        </ViewLink>
      )}
      <Input
        type="number"
        name="at"
        aria-label="Go to offset"
        placeholder="Go to offset"
        className="w-36"
        min={0}
        defaultValue={offset}
      />
    </form>
  );
}

export function SegmentBrowser(partition: PartitionRef): ReactNode {
  const view = useViewState();
  const at = view.count("at");
  const query = useQuery(
    trpc.segments.list.queryOptions(
      { ...partition, limit: PAGE_SIZE, offset: at, cursor: view.text("segments") },
      POLLED,
    ),
  );
  const listed = query.isPlaceholderData ? [] : (query.data?.items ?? []);
  const selectedId = view.text("segment") ?? listed[0]?.id;
  const selected = listed.find(({ id }) => id === selectedId);

  return (
    <>
      <Card
        title="Segments"
        description={`Where partition ${partition.partition} lies. Choose one to see its index.`}
        actions={<OffsetFinder key={at} offset={at} />}
      >
        <Loaded query={query}>
          {({ items, nextCursor }) => (
            <>
              {items.length > 0 ? (
                <DataTable
                  label="Segments"
                  columns={COLUMNS}
                  rows={items}
                  rowId={({ id }) => id}
                  selectedId={selectedId}
                />
              ) : (
                <EmptyState
                  icon={HardDrive}
                  title="Nothing is stored here yet"
                  description="The first message starts a segment:"
                >
                  <SendCommand topic={partition.name} partition={partition.partition} />
                </EmptyState>
              )}
              <Pager parameter="segments" nextCursor={nextCursor} resets={goTo("segment", undefined)} />
            </>
          )}
        </Loaded>
      </Card>
      {selectedId !== undefined && (
        <SegmentIndexes
          key={selectedId}
          segment={{ ...partition, segment: selectedId }}
          description={
            selected
              ? `Offsets ${formatOffsets(selected)}, on ${selected.engine}.`
              : `Of segment ${selectedId}.`
          }
        />
      )}
    </>
  );
}

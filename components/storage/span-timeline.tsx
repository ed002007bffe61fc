import Link from "next/link";
import type { ReactNode } from "react";
import { type PartitionView, sumOf, type TopicView } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { changeView } from "../data/view-state";
import { formatBytes, formatDuration, formatOffsets } from "../format/units";
import { PartitionSelect } from "../topic/partition-select";
import { Card } from "../ui/card";
import { colorOf } from "../ui/labels";
import { ViewLink } from "../ui/view-link";
import { goTo } from "./place";

const PARTITIONS_SHOWN = 6;

function Spans({ partition: { id, spans, available } }: { partition: PartitionView }): ReactNode {
  if (!available) return <span className="py-1 text-muted text-xs">No leader answers for it.</span>;
  return (
    <ol aria-label={`Spans of partition ${id}`} className="flex min-w-0 flex-1 gap-0.5 overflow-x-auto">
      {spans.map((span, position) => {
        const color = colorOf(span.engine);
        return (
          <li
            // biome-ignore lint/suspicious/noArrayIndexKey: empty spans can share an engine and an offset
            key={position}
            className="flex min-w-max flex-wrap gap-x-2 rounded-sm border-l-3 px-2 py-1 text-xs max-sm:flex-col"
            style={{
              flex: `${Math.max(1, span.endOffset - span.startOffset)} 0 0`,
              borderColor: color,
              background: `color-mix(in srgb, ${color} 16%, transparent)`,
            }}
          >
            <span className="font-medium">{span.engine}</span> <span>{formatOffsets(span)}</span>{" "}
            <span className="opacity-70">{formatBytes(span.bytes)}</span>
          </li>
        );
      })}
    </ol>
  );
}

/** An engine that no longer takes the writes keeps its messages until they are removed. */
function OldSpans({ topic }: { topic: TopicView }): ReactNode {
  const { name, storage, partitions, retentionMs, cleanupPolicy } = topic;
  const old = partitions
    .flatMap(({ spans }) => spans)
    .filter((span) => span.engine !== storage.engine && span.endOffset > span.startOffset);
  if (old.length === 0) return null;
  const engines = [...new Set(old.map(({ engine }) => engine))].join(" and ");
  const expires = retentionMs >= 0 && cleanupPolicy !== "compact";
  return (
    <p className="border-t px-4 py-2.5 text-muted text-xs">
      {formatBytes(sumOf(old, ({ bytes }) => bytes))} is still on {engines}.{" "}
      {expires
        ? `It goes as its messages reach the age of ${formatDuration(retentionMs)}.`
        : "No retention time removes it."}{" "}
      <Link href={topicPath(name, { tab: "settings" })} prefetch={false} className="link">
        Change the retention
      </Link>
    </p>
  );
}

export function SpanTimeline({ topic, selected }: { topic: TopicView; selected: number }): ReactNode {
  const first = selected - (selected % PARTITIONS_SHOWN);
  return (
    <Card
      title="Spans"
      description="Which engine holds which offsets, oldest on the left. The last span takes the writes."
      actions={
        topic.partitions.length > 1 && (
          <PartitionSelect
            topic={topic}
            value={selected}
            onChange={(id) => changeView(goTo("partition", id))}
          />
        )
      }
    >
      <div className="border-t py-1.5">
        {topic.partitions.slice(first, first + PARTITIONS_SHOWN).map((partition) => (
          <ViewLink
            key={partition.id}
            view={goTo("partition", partition.id)}
            aria-current={partition.id === selected || undefined}
            className="flex items-center gap-3 px-4 py-1.5 -outline-offset-2 hover:bg-sunken/60 aria-[current]:*:first:font-semibold aria-[current]:*:first:text-accent"
          >
            <span className="w-6 shrink-0 text-muted text-xs sm:w-20">
              <span className="max-sm:sr-only">Partition </span>
              {partition.id}
            </span>
            <Spans partition={partition} />
          </ViewLink>
        ))}
      </div>
      <OldSpans topic={topic} />
    </Card>
  );
}

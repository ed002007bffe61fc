import { HardDrive } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useMemo, useState } from "react";
import { type DiskBytes, type DiskUsage, sumOf, type TopicDisk } from "@/engine/admin/types";
import { amqpPath, topicPath } from "../data/paths";
import { formatAge, formatByteRate, formatBytes, formatDuration } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { colorOf, Dimmed, EngineLabel, Tag } from "../ui/labels";
import { Meter } from "../ui/meter";
import { EmptyState } from "../ui/states";
import { RetentionDialog } from "./retention-dialog";

/** A count that is older than this says so. */
const FRESH_MS = 10_000;

type Row = TopicDisk & { readonly largestBytes: number };

const bytesOf = ({ kvBytes, segmentBytes }: DiskBytes): number => kvBytes + segmentBytes;

function describeRetention({ queue, cleanupPolicy, retentionMs, retentionBytes }: TopicDisk): string {
  if (queue) return "Until acknowledged";
  if (cleanupPolicy === "compact") return "The newest of each key";
  const limits = [
    retentionMs >= 0 && formatDuration(retentionMs),
    retentionBytes >= 0 && `${formatBytes(retentionBytes)} a partition`,
  ];
  return limits.filter(Boolean).join(", ") || "For ever";
}

const columnsWith = (onShorten: (name: string) => void): Column<Row>[] => [
  {
    header: "Topic",
    cell: ({ name, queue }) => (
      <>
        <Link
          href={queue ? amqpPath("queue", queue) : topicPath(name, { tab: "storage" })}
          prefetch={false}
          title={name}
          className="link font-medium"
        >
          {name}
        </Link>{" "}
        {queue && <Tag>queue</Tag>}
      </>
    ),
  },
  {
    header: "Engine",
    className: "w-36 space-x-2 max-lg:hidden",
    cell: (row) =>
      (["segment", "kv"] as const).map(
        (engine) => row[`${engine}Bytes`] > 0 && <EngineLabel key={engine} engine={engine} />,
      ),
  },
  { header: "On disk", className: "w-22 text-right", cell: (row) => formatBytes(bytesOf(row)) },
  {
    header: "Against the largest",
    headerHidden: true,
    className: "w-32 max-sm:hidden",
    cell: (row) => (
      <Meter
        label={`Size of ${row.name}`}
        value={bytesOf(row)}
        max={row.largestBytes}
        color={colorOf(row.kvBytes > row.segmentBytes ? "kv" : "segment")}
      />
    ),
  },
  {
    header: "Coming in",
    className: "w-28 text-right max-lg:hidden",
    cell: ({ bytesInPerSecond }) => (
      <Dimmed when={bytesInPerSecond === 0}>{formatByteRate(bytesInPerSecond)}</Dimmed>
    ),
  },
  { header: "Keeps", className: "w-56 pl-6 max-xl:hidden", cell: describeRetention },
  {
    header: "Retention",
    headerHidden: true,
    className: "w-28 text-right",
    cell: ({ name, queue, cleanupPolicy }) =>
      !queue &&
      cleanupPolicy !== "compact" && (
        <Button
          needs="operate"
          className="h-7"
          aria-label={`Shorten the retention of ${name}`}
          onClick={() => onShorten(name)}
        >
          Shorten…
        </Button>
      ),
  },
];

function describeCount({ countedAt, nodes }: DiskUsage): string {
  const copies = nodes.length > 1 ? "With all their replicas. " : "";
  if (countedAt === null) return `${copies}They are being counted.`;
  const ageMs = Date.now() - countedAt;
  return ageMs > FRESH_MS ? `${copies}Counted ${formatAge(ageMs)} ago.` : copies;
}

export function LargestTopics({ usage }: { usage: DiskUsage }): ReactNode {
  const { topics, nodes, countedAt } = usage;
  const [shortening, setShortening] = useState<string>();
  const columns = useMemo(() => columnsWith(setShortening), []);
  const largestBytes = sumOf(topics.slice(0, 1), bytesOf);
  return (
    <Card title="Largest topics" description={describeCount(usage)}>
      {topics.length > 0 ? (
        <>
          <DataTable
            label="Largest topics"
            columns={columns}
            rows={topics.map((topic) => ({ ...topic, largestBytes }))}
            rowId={({ name, queue }) => (queue ? `queue ${queue.id}` : `topic ${name}`)}
          />
          <p className="border-t px-4 py-2.5 text-muted text-xs">
            Another {formatBytes(Math.max(0, sumOf(nodes, bytesOf) - sumOf(topics, bytesOf)))} is in other
            topics, MQTT sessions, the broker's own state, and files that hold removed messages until they can
            go whole.
          </p>
        </>
      ) : (
        <EmptyState
          icon={HardDrive}
          title={countedAt === null ? "Counting the topics" : "No topic has messages on disk"}
        />
      )}
      {shortening !== undefined && (
        <RetentionDialog name={shortening} onClose={() => setShortening(undefined)} />
      )}
    </Card>
  );
}

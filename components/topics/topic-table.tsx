import { ChartLine, HardDrive, Lightbulb, Send, Settings, Trash2 } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import type { TopicHealth, TopicView } from "@/engine/admin/types";
import { Sparkline } from "../charts/sparkline";
import { topicPath } from "../data/paths";
import { formatBytes, formatCount, formatRate } from "../format/units";
import { DeleteDialog } from "../settings/delete-dialog";
import { type Column, DataTable } from "../ui/data-table";
import { EngineLabel, HealthLabel, Tag } from "../ui/labels";
import { MenuItem, MenuSeparator, RowMenu } from "../ui/menu";
import type { Bulk } from "../ui/selection";

const SHORTCUTS = [
  { label: "Publish a message", view: { publish: 1 }, Icon: Send, needs: "write" as const },
  { label: "Graphs", view: { tab: "graphs" }, Icon: ChartLine },
  { label: "Storage", view: { tab: "storage" }, Icon: HardDrive },
  { label: "Settings", view: { tab: "settings" }, Icon: Settings },
];

const NAME_STYLES: Partial<Record<TopicHealth, string>> = { healthy: "", "under-replicated": "text-warning" };

export function formatMessageCount(topic: TopicView): string {
  const { messages, messagesEstimated, unavailablePartitions, partitionCount } = topic;
  if (unavailablePartitions === partitionCount) return "–";
  if (unavailablePartitions > 0) return `${messagesEstimated ? "≈" : "≥"} ${formatCount(messages)}`;
  return `${messagesEstimated ? "≤ " : ""}${formatCount(messages)}`;
}

function TopicMenu({ name }: { name: string }): ReactNode {
  const [deleting, setDeleting] = useState(false);
  return (
    <>
      <RowMenu name={name} className="relative">
        {SHORTCUTS.map(({ label, view, Icon, needs }) => (
          <MenuItem key={label} needs={needs} asChild>
            <Link href={topicPath(name, view)} prefetch={false}>
              <Icon />
              {label}
            </Link>
          </MenuItem>
        ))}
        <MenuSeparator />
        <MenuItem needs="operate" className="text-danger" onSelect={() => setDeleting(true)}>
          <Trash2 />
          Delete…
        </MenuItem>
      </RowMenu>
      {deleting && <DeleteDialog name={name} onClose={() => setDeleting(false)} />}
    </>
  );
}

const COLUMNS: readonly Column<TopicView>[] = [
  {
    header: "Topic",
    cell: ({ name, hint, health }) => (
      <span className="flex items-center gap-2">
        <Link
          href={topicPath(name)}
          prefetch={false}
          title={name}
          className={`overflow-hidden text-ellipsis whitespace-pre max-sm:whitespace-pre-wrap font-medium hover:text-accent ${NAME_STYLES[health] ?? "text-danger"}`}
        >
          {name}
        </Link>
        {hint && (
          <Link
            href={topicPath(name, { tab: "storage" })}
            prefetch={false}
            title={hint}
            className="flex shrink-0 items-center gap-1 text-warning text-xs hover:underline"
          >
            <Lightbulb className="size-3.5" />
            <span className="max-md:sr-only">Outgrown kv</span>
          </Link>
        )}
      </span>
    ),
  },
  {
    header: "Engine",
    className: "w-22 max-sm:hidden xl:w-40",
    cell: ({ storage }) => (
      <span title={storage.reason} className="flex items-center gap-2">
        <EngineLabel engine={storage.engine} />
        <span className="flex max-xl:hidden">{storage.source === "override" && <Tag>override</Tag>}</span>
      </span>
    ),
  },
  {
    header: "Partitions",
    className: "w-22 text-right max-[87rem]:hidden",
    cell: (topic) => formatCount(topic.partitionCount),
  },
  { header: "Messages", className: "w-32 text-right max-xl:hidden", cell: formatMessageCount },
  { header: "Size", className: "w-24 text-right max-md:hidden", cell: ({ bytes }) => formatBytes(bytes) },
  {
    header: "Rate in",
    className: "w-18 text-right lg:w-20",
    cell: ({ rates }) => (
      <span className={rates.messagesIn > 0 ? "" : "text-muted"}>{formatRate(rates.messagesIn)}</span>
    ),
  },
  {
    header: "Recent rate",
    headerHidden: true,
    className: "w-28 max-lg:hidden",
    cell: ({ sparkline }) => <Sparkline values={sparkline} />,
  },
  {
    header: "Health",
    className: "w-36 max-sm:hidden",
    cell: ({ health }) => <HealthLabel health={health} />,
  },
  {
    header: "Actions",
    headerHidden: true,
    className: "w-11 pl-1 last:pr-2",
    cell: ({ name }) => <TopicMenu name={name} />,
  },
];

export function TopicTable({
  topics,
  bulk,
}: {
  topics: readonly TopicView[];
  bulk?: Bulk<TopicView>;
}): ReactNode {
  return <DataTable label="Topics" columns={COLUMNS} rows={topics} bulk={bulk} rowId={({ name }) => name} />;
}

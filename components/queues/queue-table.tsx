import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Fields, QueueFigures, QueueListRequest, QueueSummary } from "@/engine/admin/types";
import { AmqpRowLink } from "../amqp/links";
import { POLLED, trpc } from "../data/trpc";
import { formatCount, formatRate } from "../format/units";
import type { Column } from "../ui/data-table";
import { Dimmed, StatusLabel, Tag } from "../ui/labels";
import { PagedTable } from "../ui/paged-table";
import { PAGE_SIZE } from "../ui/pager";
import { QUEUE_BULK } from "./queue-bulk";

const FEATURES: Readonly<Record<string, string>> = {
  "x-message-ttl": "TTL",
  "x-expires": "expires",
  "x-max-length": "limit",
  "x-max-length-bytes": "limit",
  "x-max-priority": "priority",
  "x-dead-letter-exchange": "dead letters",
  "x-single-active-consumer": "one consumer",
};

export const argumentsInEffect = (queue: QueueSummary): Fields => ({
  ...queue.arguments,
  ...queue.policyArguments,
});

function Features({ queue }: { queue: QueueSummary }): ReactNode {
  const { type, exclusive, durable, autoDelete } = queue;
  const features = [
    type === "quorum" && type,
    exclusive ? "exclusive" : !durable && "transient",
    autoDelete && "auto-delete",
    ...Object.keys(FEATURES).map((name) => argumentsInEffect(queue)[name] !== undefined && FEATURES[name]),
  ];
  return (
    <span className="flex gap-1">
      {[...new Set(features)].map((feature) => feature && <Tag key={feature}>{feature}</Tag>)}
    </span>
  );
}

function State({ figures }: { figures: QueueFigures | null }): ReactNode {
  if (!figures) return <StatusLabel good={false}>No answer</StatusLabel>;
  if (figures.problem) return <StatusLabel good="partly">Held up</StatusLabel>;
  return <StatusLabel good>{figures.consumerCount > 0 ? "Active" : "Idle"}</StatusLabel>;
}

const figure = (
  header: string,
  className: string,
  of: (figures: QueueFigures) => number,
  format = formatCount,
): Column<QueueSummary> => ({
  header,
  className: `text-right ${className}`,
  cell: ({ figures }) => (
    <Dimmed when={!figures || !of(figures)}>{figures ? format(of(figures)) : "–"}</Dimmed>
  ),
});

const COLUMNS: readonly Column<QueueSummary>[] = [
  {
    header: "Queue",
    cell: (queue) => <AmqpRowLink kind="queue" to={queue} />,
  },
  { header: "Features", className: "max-xl:hidden", cell: (queue) => <Features queue={queue} /> },
  { header: "State", className: "w-28 max-md:hidden", cell: ({ figures }) => <State figures={figures} /> },
  figure("Ready", "w-24", ({ ready }) => ready),
  figure("Unacked", "w-22 max-sm:pr-4", ({ unacked }) => unacked),
  figure("Consumers", "w-24 max-sm:hidden", ({ consumerCount }) => consumerCount),
  figure("In", "w-22 max-lg:hidden", ({ rates }) => rates.published, formatRate),
  figure("Acked", "w-24 max-lg:hidden", ({ rates }) => rates.acked, formatRate),
];

export function QueueTable(props: { request: Omit<QueueListRequest, "limit">; empty: ReactNode }): ReactNode {
  const query = useQuery(trpc.queues.list.queryOptions({ ...props.request, limit: PAGE_SIZE }, POLLED));
  return (
    <PagedTable
      label="Queues"
      noun="queue"
      query={query}
      columns={COLUMNS}
      bulk={QUEUE_BULK}
      empty={props.empty}
    />
  );
}

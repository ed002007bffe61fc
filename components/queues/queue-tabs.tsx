import { UsersRound } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { QueueView } from "@/engine/admin/types";
import { BindingsCard } from "../amqp/bindings-card";
import { textOfValue } from "../amqp/field-editor";
import { AmqpLink } from "../amqp/links";
import { type ConsumerRow, consumerRowsOf } from "../consumers/causes";
import { SlowTag } from "../consumers/labels";
import { topicPath } from "../data/paths";
import { formatDateTime } from "../format/time";
import { formatCount, formatRate } from "../format/units";
import { Card, Facts } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { EngineLabel, StatusLabel } from "../ui/labels";
import { EmptyState } from "../ui/states";
import { argumentsInEffect } from "./queue-table";

const COLUMNS: readonly Column<ConsumerRow>[] = [
  {
    header: "Consumer",
    cell: ({ label, isSlow }) => (
      <span title={label}>
        {isSlow && <SlowTag />}
        {label}
      </span>
    ),
  },
  {
    header: "State",
    className: "w-28 max-sm:hidden",
    cell: ({ active }) => (active ? <StatusLabel good>Active</StatusLabel> : "Standing by"),
  },
  { header: "Node", className: "w-16 text-right max-sm:hidden", cell: ({ node }) => node },
  {
    header: "Acking",
    className: "w-24 text-right max-sm:hidden",
    cell: ({ ackedPerSecond }) => (ackedPerSecond === null ? "–" : formatRate(ackedPerSecond)),
  },
  {
    header: "Prefetch",
    className: "w-22 text-right",
    cell: ({ prefetch }) => (prefetch ? formatCount(prefetch) : "No limit"),
  },
  { header: "Unacked", className: "w-24 text-right", cell: ({ unacked }) => formatCount(unacked) },
];

export function QueueConsumers({ queue }: { queue: QueueView }): ReactNode {
  const rows = consumerRowsOf(queue);
  return (
    <Card>
      {rows.length === 0 ? (
        <EmptyState
          icon={UsersRound}
          title="No consumer"
          description="Messages wait here until one subscribes."
        />
      ) : (
        <DataTable label="Consumers" columns={COLUMNS} rows={rows} rowId={({ at }) => at} />
      )}
    </Card>
  );
}

export function QueueBindings({ queue: { id, vhost } }: { queue: QueueView }): ReactNode {
  return (
    <BindingsCard
      title="Bindings"
      filter={{ vhost, queue: id }}
      empty="None. The default exchange reaches it all the same, by its name."
    />
  );
}

function argumentFacts(queue: QueueView): Record<string, ReactNode> {
  return Object.fromEntries(
    Object.entries(argumentsInEffect(queue)).map(([name, value]) => [
      Object.hasOwn(queue.policyArguments, name) ? `${name}, by policy` : name,
      name === "x-dead-letter-exchange" ? (
        <AmqpLink key={name} kind="exchange" to={{ vhost: queue.vhost, name: String(value) }} />
      ) : (
        textOfValue(value)
      ),
    ]),
  );
}

export function QueueDetails({ queue }: { queue: QueueView }): ReactNode {
  const { vhost, durable, exclusive, autoDelete, topic, ownsTopic, engine, createdAt, figures } = queue;
  const dropped = figures?.totals.dropped;
  const cards = {
    Queue: {
      "Virtual host": vhost,
      Lifetime: `${exclusive ? "Exclusive" : durable ? "Durable" : "Transient"}${autoDelete ? ", auto-delete" : ""}`,
      Storage: engine ? <EngineLabel engine={engine} /> : "–",
      [ownsTopic ? "Its own topic" : "Reads the topic"]:
        topic === null ? (
          "Hidden from other protocols"
        ) : (
          <Link href={topicPath(topic)} prefetch={false} className="link">
            {topic}
          </Link>
        ),
      Home: figures ? `Node ${figures.node}` : "–",
      Created: formatDateTime(createdAt),
    },
    Arguments: argumentFacts(queue),
    ...(dropped && {
      "Dropped or dead-lettered": {
        Rejected: formatCount(dropped.rejected),
        Expired: formatCount(dropped.expired),
        "Over the length limit": formatCount(dropped.maxlen),
        "Over the delivery limit": formatCount(dropped.delivery_limit),
      },
    }),
  };
  return Object.entries(cards).map(([title, facts]) => (
    <Card key={title} title={title}>
      <div className="px-4 pb-4">
        <Facts facts={facts} />
      </div>
    </Card>
  ));
}

import { useQuery } from "@tanstack/react-query";
import { ChevronRight, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { QueueMessage, QueueView } from "@/engine/admin/types";
import { textOfValue } from "../amqp/field-editor";
import { AmqpLink } from "../amqp/links";
import { POLL_MS, trpc } from "../data/trpc";
import { amqpPublishCommand } from "../format/commands";
import { formatTimestamp } from "../format/time";
import { formatBytes } from "../format/units";
import { Preview } from "../messages/message-list";
import { ValueView } from "../messages/value-view";
import { Button } from "../ui/button";
import { Card, Facts } from "../ui/card";
import { ClientCommand } from "../ui/client-command";
import { Tag } from "../ui/labels";
import { EmptyState, Loaded } from "../ui/states";

const PEEK = { limit: 50, maxValueBytes: 64 * 1024 };
const GRID =
  "grid items-center gap-x-3 px-3 grid-cols-[0.875rem_minmax(0,1fr)] @2xl:grid-cols-[0.875rem_10rem_minmax(0,1fr)] @4xl:grid-cols-[0.875rem_11rem_10rem_minmax(0,1fr)_4.5rem]";

function Detail({ message, vhost }: { message: QueueMessage; vhost: string }): ReactNode {
  const { exchange, routingKey, properties, headers, death, value, encoding, valueBytes, truncated } =
    message;
  const diedIn = death && <AmqpLink kind="queue" to={{ vhost, name: death.queue }} />;
  return (
    <div className="flex flex-col gap-3 border-t bg-canvas p-3">
      <Facts
        facts={{
          Exchange: <AmqpLink kind="exchange" to={{ vhost, name: exchange }} />,
          "Routing key": routingKey || "–",
          Stored: formatTimestamp(message.timestamp),
          ...(diedIn && { "Came from": diedIn }),
          ...properties,
        }}
      />
      {Object.keys(headers).length > 0 && (
        <dl
          aria-label="Headers"
          className="grid gap-x-4 gap-y-1 font-mono text-xs sm:grid-cols-[auto_minmax(0,1fr)]"
        >
          {Object.entries(headers).map(([name, header]) => (
            <div key={name} className="wrap-anywhere contents">
              <dt className="text-muted sm:max-w-64">{name}</dt>
              <dd className="max-h-32 overflow-y-auto">{textOfValue(header)}</dd>
            </div>
          ))}
        </dl>
      )}
      <ValueView value={value ?? ""} encoding={encoding} />
      {truncated && (
        <p className="text-muted text-xs">
          This is the first {formatBytes(PEEK.maxValueBytes)} of {formatBytes(valueBytes)}.
        </p>
      )}
    </div>
  );
}

function Row({ message, vhost }: { message: QueueMessage; vhost: string }): ReactNode {
  const [open, setOpen] = useState(false);
  const { timestamp, routingKey, value, encoding, valueBytes, death } = message;
  return (
    <li>
      <button
        type="button"
        aria-expanded={open}
        className={`${GRID} h-8 w-full text-left font-mono text-xs -outline-offset-2 *:truncate hover:bg-sunken/60 aria-expanded:bg-sunken`}
        onClick={() => setOpen(!open)}
      >
        <ChevronRight className={`size-3.5 text-muted transition-transform ${open ? "rotate-90" : ""}`} />
        <span className="@max-4xl:hidden text-muted">{formatTimestamp(timestamp)}</span>
        <span className="@max-2xl:hidden font-medium">{routingKey}</span>
        <span>
          {death && <Tag>{death.reason.replace("_", " ")}</Tag>}{" "}
          <Preview text={value} encoding={encoding} absent={null} />
        </span>
        <span className="@max-4xl:hidden text-right text-muted">{formatBytes(valueBytes)}</span>
      </button>
      {open && <Detail message={message} vhost={vhost} />}
    </li>
  );
}

export function PeekTab({ queue: { id, name, vhost } }: { queue: QueueView }): ReactNode {
  const query = useQuery(
    trpc.queues.peek.queryOptions(
      { name: id, vhost, ...PEEK },
      // Rows that are being read must not move.
      { refetchInterval: ({ state }) => !state.data?.items.length && POLL_MS, refetchOnWindowFocus: false },
    ),
  );
  return (
    <Card
      title="Next messages"
      description={`The first ${PEEK.limit} that are ready. Looking does not take them, or mark them as redelivered.`}
      actions={
        <Button onClick={() => query.refetch()}>
          <RefreshCw />
          Refresh
        </Button>
      }
    >
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <EmptyState title="No message is ready" description="Send one with any AMQP client:">
              <ClientCommand of={(node) => amqpPublishCommand(node, { name, vhost })} />
            </EmptyState>
          ) : (
            <div className="@container">
              <div aria-hidden className={`${GRID} h-8 border-y bg-canvas font-medium text-muted text-xs`}>
                <span />
                <span className="@max-4xl:hidden">Time</span>
                <span className="@max-2xl:hidden">Routing key</span>
                <span>Body</span>
                <span className="@max-4xl:hidden text-right">Size</span>
              </div>
              <ol aria-label="Messages" className="divide-y">
                {items.map((message) => (
                  <Row key={`${message.partition}:${message.offset}`} message={message} vhost={vhost} />
                ))}
              </ol>
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}

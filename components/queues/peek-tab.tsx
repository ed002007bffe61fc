import { useQuery } from "@tanstack/react-query";
import { RefreshCw, Search } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { QueueMessage, QueueView } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { POLL_MS, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { amqpPublishCommand } from "../format/commands";
import { SHOWN_BYTES } from "../format/payloads/views";
import { formatTimestamp } from "../format/time";
import { formatBytes } from "../format/units";
import { ExpandingRow } from "../messages/expanding-row";
import { SchemaScope } from "../messages/payload-format";
import { ValuePreview } from "../messages/preview";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { ClientCommand } from "../ui/client-command";
import { Tag } from "../ui/labels";
import { EmptyState, Loaded } from "../ui/states";
import { LinkedQueueMessage, placeIn, QueueMessageDetail } from "./queue-message";
import { QueueResendDialog } from "./resend-dialog";

const PEEK = { limit: 50, maxValueBytes: SHOWN_BYTES };
const GRID =
  "grid items-center gap-x-3 px-3 grid-cols-[0.875rem_minmax(0,1fr)] @2xl:grid-cols-[0.875rem_10rem_minmax(0,1fr)] @4xl:grid-cols-[0.875rem_11rem_10rem_minmax(0,1fr)_4.5rem]";

function Row({ message, queue }: { message: QueueMessage; queue: QueueView }): ReactNode {
  const { timestamp, routingKey, value, properties, valueBytes, death } = message;
  return (
    <ExpandingRow grid={GRID} detail={<QueueMessageDetail queue={queue} listed={message} />}>
      <span className="@max-4xl:hidden text-muted">{formatTimestamp(timestamp)}</span>
      <span className="@max-2xl:hidden font-medium">{routingKey}</span>
      <span>
        {death && <Tag>{death.reason.replace("_", " ")}</Tag>}{" "}
        <ValuePreview payload={{ ...message, value: value ?? "" }} contentType={properties["content-type"]} />
      </span>
      <span className="@max-4xl:hidden text-right text-muted">{formatBytes(valueBytes)}</span>
    </ExpandingRow>
  );
}

function NextMessages({ queue }: { queue: QueueView }): ReactNode {
  const { id, name, vhost } = queue;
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
        <div className="flex gap-2">
          {queue.topic !== null && (
            <Button asChild>
              <Link href={topicPath(queue.topic)} prefetch={false}>
                <Search />
                Search its topic
              </Link>
            </Button>
          )}
          <Button onClick={() => query.refetch()}>
            <RefreshCw />
            Refresh
          </Button>
        </div>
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
                  <Row key={`${message.partition}:${message.offset}`} message={message} queue={queue} />
                ))}
              </ol>
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}

export function PeekTab({ queue }: { queue: QueueView }): ReactNode {
  const view = useViewState();
  const [linked, resent] = [placeIn(view, "message", queue), placeIn(view, "resend", queue)];
  return (
    <SchemaScope topicName={queue.topic}>
      {linked ? <LinkedQueueMessage queue={queue} place={linked} /> : <NextMessages queue={queue} />}
      {resent && (
        <QueueResendDialog
          queueName={queue.name}
          place={resent}
          onClose={() => changeView({ resend: undefined }, "replace")}
        />
      )}
    </SchemaScope>
  );
}

import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { QueueMessage, QueueMessageRef, QueueView } from "@/engine/admin/types";
import { textOfValue } from "../amqp/field-editor";
import { AmqpLink } from "../amqp/links";
import { amqpPath, withQuery } from "../data/paths";
import { trpc } from "../data/trpc";
import type { ViewState } from "../data/view-state";
import { bytesWorthLoading, SHOWN_BYTES } from "../format/payloads/views";
import { formatTimestamp } from "../format/time";
import { countOf } from "../format/units";
import { MessageActions } from "../messages/message-actions";
import { SHOWN_HEADERS } from "../messages/message-detail";
import { useChosenFormat } from "../messages/payload-format";
import { ValueView } from "../messages/value-view";
import { Card, Facts } from "../ui/card";
import { ErrorNotice, Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { queueMessagePath, STANDING_LABELS } from "./standing";

/** The message that a URL parameter names as `partition:offset`. By the queue's id, since a namesake reuses offsets. */
export function placeIn(
  view: ViewState,
  parameter: string,
  { id, vhost }: QueueView,
): QueueMessageRef | undefined {
  const [, partition, offset] = /^(\d{1,9}):(\d{1,15})$/.exec(view.text(parameter) ?? "")?.map(Number) ?? [];
  return partition === undefined || offset === undefined ? undefined : { name: id, vhost, partition, offset };
}

export function QueueMessageDetail({ queue, listed }: { queue: QueueView; listed: QueueMessage }): ReactNode {
  const { id, vhost } = queue;
  const { partition, offset, exchange, routingKey, properties, headers, death, valueBytes } = listed;
  const maxValueBytes = bytesWorthLoading(valueBytes);
  const longer = useQuery(
    trpc.queues.message.queryOptions(
      { name: id, vhost, partition, offset, maxValueBytes },
      { enabled: listed.truncated && maxValueBytes > SHOWN_BYTES, gcTime: 0, staleTime: "static" },
    ),
  );
  const message = longer.data ?? listed;
  const headerRows = Object.entries(headers);
  const [path = "", query] = amqpPath("queue", queue).split("?");
  const link = queueMessagePath(queue, listed, useChosenFormat());
  return (
    <div className="flex flex-col gap-3 border-t bg-canvas p-3">
      <Facts
        facts={{
          Exchange: <AmqpLink kind="exchange" to={{ vhost, name: exchange }} />,
          "Routing key": routingKey || "–",
          Stored: formatTimestamp(message.timestamp),
          ...(death && { "Came from": <AmqpLink kind="queue" to={{ vhost, name: death.queue }} /> }),
          ...properties,
        }}
      />
      {headerRows.length > 0 && (
        <dl
          aria-label="Headers"
          className="grid gap-x-4 gap-y-1 font-mono text-xs sm:grid-cols-[auto_minmax(0,1fr)]"
        >
          {headerRows.slice(0, SHOWN_HEADERS).map(([name, header]) => (
            <div key={name} className="wrap-anywhere contents">
              <dt className="text-muted sm:max-w-64">{name}</dt>
              <dd className="max-h-32 overflow-y-auto">{textOfValue(header)}</dd>
            </div>
          ))}
        </dl>
      )}
      {headerRows.length > SHOWN_HEADERS && (
        <p className="text-muted text-xs">And {countOf(headerRows.length - SHOWN_HEADERS, "more header")}.</p>
      )}
      <ValueView
        payload={{ ...message, value: message.value ?? "" }}
        contentType={properties["content-type"]}
        downloadPath={withQuery(`/api/v1${path}/value`, { partition, offset }, query)}
      />
      <ErrorNotice error={longer.error} />
      <MessageActions partition={partition} offset={offset} path={link} />
    </div>
  );
}

/** Where a message's own link leads. */
export function LinkedQueueMessage({
  queue,
  place,
}: {
  queue: QueueView;
  place: QueueMessageRef;
}): ReactNode {
  const query = useQuery(trpc.queues.message.queryOptions({ ...place, maxValueBytes: SHOWN_BYTES }));
  return (
    <Card
      title={`Message at offset ${place.offset}`}
      description={
        query.data && (query.error ? query.error.message : `${STANDING_LABELS[query.data.state]}.`)
      }
      actions={
        <ViewLink view={{ message: undefined }} className="link">
          Next messages
        </ViewLink>
      }
    >
      <Loaded query={query}>{(message) => <QueueMessageDetail queue={queue} listed={message} />}</Loaded>
    </Card>
  );
}

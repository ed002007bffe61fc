import { useQuery } from "@tanstack/react-query";
import { Pin, SearchX, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { RetainedView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { POLLED, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { MAX_DECODED_BYTES } from "../format/payloads/views";
import { formatDateTime } from "../format/time";
import { formatBytes } from "../format/units";
import { contentTypeIn, SchemaScope } from "../messages/payload-format";
import { ValueView } from "../messages/value-view";
import { Button } from "../ui/button";
import { Card, Facts } from "../ui/card";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { FormDialog } from "../ui/dialog";
import { ListSearch } from "../ui/list-search";
import { PAGE_SIZE, Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { DeleteRetainedDialog } from "./delete-dialogs";
import { Age, formatUntil, Payload } from "./labels";
import { MqttCommand } from "./mqtt-command";

const COLUMNS: readonly Column<RetainedView>[] = [
  {
    header: "Topic",
    cell: ({ topic }) => (
      <ViewLink view={{ topic }} title={topic} className={ROW_LINK}>
        {topic}
      </ViewLink>
    ),
  },
  { header: "Value", className: "max-sm:w-32", cell: (message) => <Payload payload={message} /> },
  { header: "QoS", className: "w-14 text-right max-lg:hidden", cell: ({ qos }) => qos },
  {
    header: "Size",
    className: "w-22 text-right max-lg:hidden",
    cell: ({ valueBytes }) => formatBytes(valueBytes),
  },
  {
    header: "Age",
    className: "w-26 text-right max-sm:hidden",
    cell: ({ timestamp }) => <Age time={timestamp} />,
  },
];

function MessageDetail({ message }: { message: RetainedView }): ReactNode {
  const { qos, timestamp, expiresAt, valueBytes, headers } = message;
  const expires = expiresAt === null ? "never" : formatUntil(expiresAt);
  return (
    <>
      <Facts
        facts={{
          Published: formatDateTime(timestamp),
          Expires: expires,
          QoS: qos,
          Size: formatBytes(valueBytes),
        }}
      />
      {headers.length > 0 && (
        <pre className="wrap-anywhere whitespace-pre-wrap font-mono text-xs">
          {headers
            .map(({ key, value, encoding }) => `${key}: ${value}${encoding ? " (base64)" : ""}`)
            .join("\n")}
        </pre>
      )}
      <ValueView
        payload={message}
        contentType={contentTypeIn(headers)}
        downloadPath={`/api/v1/mqtt/retained/${encodeURIComponent(message.topic)}/value`}
      />
    </>
  );
}

function MessageDialog({ topic, onDelete }: { topic: string; onDelete(): void }): ReactNode {
  const query = useQuery(
    trpc.mqtt.retainedMessage.queryOptions({ topic, maxValueBytes: MAX_DECODED_BYTES }, { gcTime: 0 }),
  );
  return (
    <FormDialog
      title={topic}
      className="max-w-3xl"
      closeLabel="Done"
      onClose={() => changeView({ topic: undefined })}
      curl={apiCall("mqtt.retainedMessage", { topic })}
      onSubmit={onDelete}
      action={
        <Button type="submit" needs="operate" disabled={!query.data}>
          <Trash2 />
          Delete…
        </Button>
      }
    >
      <Loaded query={query}>
        {(message) => (
          <SchemaScope topicName={message.storedIn}>
            <MessageDetail message={message} />
          </SchemaScope>
        )}
      </Loaded>
    </FormDialog>
  );
}

function EmptyList({ isNarrowed }: { isNarrowed: boolean }): ReactNode {
  if (isNarrowed) return <EmptyState icon={SearchX} title="No retained message matches" />;
  return (
    <EmptyState
      icon={Pin}
      title="Nothing is retained"
      description="Each new subscriber would be sent this one:"
    >
      <MqttCommand tool="pub" words={["-r", "-t", "sensors/kitchen/status", "-m", "online"]} />
    </EmptyState>
  );
}

export function RetainedTab(): ReactNode {
  const view = useViewState();
  const [filter, cursor, topic] = [view.text("search"), view.text("cursor"), view.text("topic")];
  const [deleting, setDeleting] = useState<string>();
  const query = useQuery(trpc.mqtt.retained.queryOptions({ filter, cursor, limit: PAGE_SIZE }, POLLED));
  function askToDelete(what: string | undefined): void {
    changeView({ topic: undefined }, "replace");
    setDeleting(what);
  }
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch label="Filter" placeholder="Filter, such as sensors/+/status" search={filter} />
        <Button
          needs="operate"
          disabled={!filter || !query.data?.items.length}
          onClick={() => askToDelete(filter)}
        >
          <Trash2 />
          Delete matches…
        </Button>
      </div>
      <Card>
        <Loaded query={query}>
          {({ items, nextCursor }) =>
            items.length === 0 && !nextCursor ? (
              <EmptyList isNarrowed={Boolean(filter || cursor)} />
            ) : (
              <>
                <DataTable
                  label="Retained messages"
                  columns={COLUMNS}
                  rows={items}
                  rowId={(row) => row.topic}
                />
                <Pager nextCursor={nextCursor}>
                  {nextCursor && items.length < PAGE_SIZE && "The search paused here. Next goes on with it."}
                </Pager>
              </>
            )
          }
        </Loaded>
      </Card>
      {topic && <MessageDialog topic={topic} onDelete={() => askToDelete(topic)} />}
      {deleting && <DeleteRetainedDialog filter={deleting} onClose={() => setDeleting(undefined)} />}
    </>
  );
}

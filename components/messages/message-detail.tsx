import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import type { ReactNode } from "react";
import type { Encoding, MessageView } from "@/engine/admin/types";
import { topicApiPath, topicPath } from "../data/paths";
import { trpc } from "../data/trpc";
import { readableText, toBytes, toHex } from "../format/bytes";
import { bytesWorthLoading } from "../format/payloads/views";
import { formatTimestamp } from "../format/time";
import { ErrorNotice, Skeleton } from "../ui/states";
import { MessageActions } from "./message-actions";
import { MessageTrace } from "./message-trace";
import { contentTypeIn, useChosenFormat } from "./payload-format";
import { ValueView } from "./value-view";

const SHOWN_FIELD_CHARACTERS = 2000;
export const SHOWN_HEADERS = 100;

interface PropertyProps {
  label: string;
  text: string | null;
  encoding?: Encoding;
  /** Links to all the messages that share this value. */
  search?: { topicName: string; field: string };
}

function Property({ label, text, encoding = "utf8", search }: PropertyProps): ReactNode {
  const start = text?.slice(0, SHOWN_FIELD_CHARACTERS) ?? "";
  const cut = text !== null && start !== text;
  const readable = readableText(start, encoding);
  return (
    <>
      <dt className="truncate text-muted" title={label}>
        {label}
      </dt>
      <dd className="wrap-anywhere whitespace-pre-wrap font-mono">
        {text === null && <span className="font-sans text-muted">none</span>}
        {search && readable && !cut ? (
          <Link
            href={topicPath(search.topicName, { [search.field]: readable })}
            prefetch={false}
            className="link"
          >
            {readable}
          </Link>
        ) : (
          (readable ?? toHex(toBytes(start, encoding)))
        )}
        {cut && "…"}
      </dd>
    </>
  );
}

function Properties({ topicName, message }: { topicName: string; message: MessageView }): ReactNode {
  const { key, encoding, timestamp, headers } = message;
  return (
    <dl className="grid grid-cols-[minmax(0,5.5rem)_minmax(0,1fr)] content-start gap-x-3 gap-y-1.5 text-xs">
      <Property label="Key" text={key} encoding={encoding} search={{ topicName, field: "key" }} />
      <Property label="Time" text={formatTimestamp(timestamp)} />
      <Property label="Epoch ms" text={String(timestamp)} />
      {headers.length > 0 && <dt className="col-span-2 mt-1.5 border-t pt-2.5 font-medium">Headers</dt>}
      {headers.slice(0, SHOWN_HEADERS).map((header, position) => (
        <Property
          // biome-ignore lint/suspicious/noArrayIndexKey: a header's name may repeat
          key={position}
          label={header.keyEncoding === "base64" ? `${header.key} (base64)` : header.key}
          text={header.value}
          encoding={header.encoding}
          search={header.key === "tag" || header.key === "id" ? { topicName, field: header.key } : undefined}
        />
      ))}
      {headers.length > SHOWN_HEADERS && (
        <Property label="…" text={`${headers.length - SHOWN_HEADERS} more, in an export`} />
      )}
    </dl>
  );
}

export function MessageDetail({ topicName, listed }: { topicName: string; listed: MessageView }): ReactNode {
  const { partition, offset } = listed;
  const place = { name: topicName, partition, offset };
  const longer = useQuery(
    trpc.messages.get.queryOptions(
      { ...place, maxValueBytes: bytesWorthLoading(listed.valueBytes) },
      { enabled: listed.truncated, gcTime: 0, staleTime: "static" },
    ),
  );
  const message = longer.data ?? listed;
  const { value, headers } = message;
  const link = topicPath(topicName, { partition, message: offset, as: useChosenFormat() });

  return (
    <div className="grid @3xl:grid-cols-[minmax(0,1fr)_22rem] grid-cols-1 gap-4 border-t bg-canvas p-3 @3xl:pl-9.5">
      <div className="flex flex-col gap-2">
        {value === null ? (
          <p className="text-muted">
            A tombstone: it has no value, and on a compacted topic it deletes its key.
          </p>
        ) : longer.isLoading ? (
          <Skeleton className="h-40" />
        ) : (
          <ValueView
            payload={{ ...message, value }}
            contentType={contentTypeIn(headers)}
            downloadPath={topicApiPath(topicName, "value", { partition, offset })}
          />
        )}
        <ErrorNotice error={longer.error} />
        <MessageActions partition={partition} offset={offset} path={link} />
      </div>
      <div className="flex min-w-0 flex-col gap-3">
        <Properties topicName={topicName} message={message} />
        <MessageTrace {...place} />
      </div>
    </div>
  );
}

import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, Link as LinkIcon, Pencil } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { Encoding, MessageView } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { readableText, toBytes, toHex } from "../format/bytes";
import { formatTimestamp } from "../format/time";
import { formatBytes } from "../format/units";
import { Button } from "../ui/button";
import { CopyButton } from "../ui/copy";
import { ErrorNotice } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { type MessageRef, readMessage } from "./read-message";
import { ValueView } from "./value-view";

const SHOWN_VALUE_BYTES = 64 * 1024;
const SHOWN_FIELD_CHARACTERS = 2000;
const SHOWN_HEADERS = 100;

/** The value's own bytes, under a type that no browser will run. */
async function downloadValue(place: MessageRef): Promise<void> {
  const { value, encoding } = await readMessage(place);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(
    new Blob([toBytes(value ?? "", encoding)], { type: "application/octet-stream" }),
  );
  link.download = `${place.name}-${place.partition}-${place.offset}.${encoding === "utf8" ? "txt" : "bin"}`;
  link.click();
  URL.revokeObjectURL(link.href);
}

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
          label={header.key}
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
  const place = { name: topicName, partition: listed.partition, offset: listed.offset };
  const longer = useQuery({
    queryKey: ["message", place, SHOWN_VALUE_BYTES],
    queryFn: () => readMessage(place, SHOWN_VALUE_BYTES),
    enabled: listed.truncated,
    gcTime: 0,
  });
  const download = useMutation({ mutationFn: () => downloadValue(place) });
  const message = longer.data ?? listed;
  const { partition, offset, value, encoding, valueBytes, truncated } = message;

  return (
    <div className="grid @3xl:grid-cols-[minmax(0,1fr)_20rem] grid-cols-1 gap-4 border-t bg-canvas p-3 @3xl:pl-9.5">
      <div className="flex flex-col gap-2">
        {value === null ? (
          <p className="text-muted">
            A tombstone: it has no value, and on a compacted topic it deletes its key.
          </p>
        ) : (
          <ValueView value={value} encoding={encoding} />
        )}
        {value !== null && truncated && (
          <p className="text-warning text-xs">
            Cut at {formatBytes(toBytes(value, encoding).length)}. Download the value for all{" "}
            {formatBytes(valueBytes)}.
          </p>
        )}
        <ErrorNotice error={download.error ?? longer.error} />
        <div className="flex flex-wrap gap-2">
          <Button size="small" asChild>
            <ViewLink view={{ resend: `${partition}:${offset}` }}>
              <Pencil />
              Edit and resend
            </ViewLink>
          </Button>
          <CopyButton
            label="Copy link"
            icon={LinkIcon}
            text={location.origin + topicPath(topicName, { partition, message: offset })}
          />
          {value !== null && !truncated && (
            <CopyButton label="Copy value" text={readableText(value, encoding) ?? value} />
          )}
          {value !== null && (
            <Button size="small" busy={download.isPending} onClick={() => download.mutate()}>
              <Download />
              Download value
            </Button>
          )}
        </div>
      </div>
      <Properties topicName={topicName} message={message} />
    </div>
  );
}

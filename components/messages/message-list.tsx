import { memo, type ReactNode } from "react";
import type { MessageView } from "@/engine/admin/types";
import { formatTimestamp } from "../format/time";
import { formatBytes } from "../format/units";
import { Tag } from "../ui/labels";
import { ExpandingRow } from "./expanding-row";
import { MessageDetail } from "./message-detail";
import { contentTypeIn } from "./payload-format";
import { Preview, ValuePreview } from "./preview";

const GRID =
  "grid items-center gap-x-3 px-3 grid-cols-[0.875rem_5.5rem_minmax(0,1fr)] @2xl:grid-cols-[0.875rem_7.5rem_9rem_minmax(0,1fr)] @4xl:grid-cols-[0.875rem_7.5rem_11rem_10rem_minmax(0,1fr)_4.5rem]";

interface RowOptions {
  topicName: string;
  startOpen?: boolean;
  onOpen?(): void;
}

function MessageRow({ message, topicName, ...row }: RowOptions & { message: MessageView }): ReactNode {
  const { partition, offset, timestamp, key, value, encoding, valueBytes } = message;
  return (
    <ExpandingRow {...row} grid={GRID} detail={<MessageDetail topicName={topicName} listed={message} />}>
      <span>
        <span className="text-muted">{partition}:</span>
        {offset}
      </span>
      <span className="@max-4xl:hidden text-muted">{formatTimestamp(timestamp)}</span>
      <span className="@max-2xl:hidden font-medium">
        {key === null ? <span className="text-muted">–</span> : <Preview text={key} encoding={encoding} />}
      </span>
      <span>
        {value === null ? (
          <Tag>tombstone</Tag>
        ) : (
          <ValuePreview payload={{ ...message, value }} contentType={contentTypeIn(message.headers)} />
        )}
      </span>
      <span className="@max-4xl:hidden text-right text-muted">{formatBytes(valueBytes)}</span>
    </ExpandingRow>
  );
}

export const MessageList = memo(function MessageList({
  messages,
  ...options
}: RowOptions & { messages: readonly MessageView[] }): ReactNode {
  return (
    <div className="@container">
      <div aria-hidden className={`${GRID} h-8 border-b bg-canvas font-medium text-muted text-xs`}>
        <span />
        <span>
          <span className="@max-2xl:hidden">Partition : </span>Offset
        </span>
        <span className="@max-4xl:hidden">Time</span>
        <span className="@max-2xl:hidden">Key</span>
        <span>Value</span>
        <span className="@max-4xl:hidden text-right">Size</span>
      </div>
      <ol aria-label="Messages" className="divide-y">
        {messages.map((message) => (
          <MessageRow key={`${message.partition}:${message.offset}`} message={message} {...options} />
        ))}
      </ol>
    </div>
  );
});

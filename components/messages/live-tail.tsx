import { Pause, Play, Radio } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { MessageView, TailPage, UnreadableRange } from "@/engine/admin/types";
import type { RequestError } from "../data/errors";
import { type TailFollower, useTailFollower } from "../data/live";
import { countOf, formatCount } from "../format/units";
import { SendCommand } from "../topics/first-message";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { EmptyState, ErrorNotice, LoadingRows } from "../ui/states";
import { MessageList } from "./message-list";
import { UnreadableNotice } from "./unreadable-notice";
import { LIST_VALUE_BYTES } from "./use-scan";

const MESSAGES_PER_SECOND = 25;
const MESSAGES_KEPT = 100;

interface Tail {
  /** Newest first. */
  readonly messages: readonly MessageView[];
  readonly skipped: number;
  readonly unreadable: readonly UnreadableRange[];
}

function addPage(tail: Tail | undefined, page: TailPage): Tail {
  return {
    messages: [...page.items.toReversed(), ...(tail?.messages ?? [])].slice(0, MESSAGES_KEPT),
    skipped: (tail?.skipped ?? 0) + page.skipped,
    unreadable: [...page.unreadable, ...(tail?.unreadable ?? [])].slice(0, MESSAGES_KEPT),
  };
}

interface LiveTailProps {
  topicName: string;
  partition?: number;
  /** Not every offset is a message, so what was skipped is an upper bound. */
  hasGaps: boolean;
}

/** The cursor outlives a pause and a lost connection, so whatever is not shown is counted as skipped. */
export function LiveTail({ topicName, partition, hasGaps }: LiveTailProps): ReactNode {
  const [paused, setPaused] = useState(false);
  const [tail, setTail] = useState<Tail>();
  const [error, setError] = useState<RequestError | null>(null);
  const cursor = useRef<string>(undefined);

  const follower = useMemo(
    (): TailFollower => ({
      options: () => ({
        partition,
        cursor: cursor.current,
        limit: MESSAGES_PER_SECOND,
        maxValueBytes: LIST_VALUE_BYTES,
      }),
      onTopic: ({ tail: page, error: failure }) => {
        cursor.current = page?.cursor;
        setError(failure);
        if (page) setTail((before) => addPage(before, page));
      },
    }),
    [partition],
  );
  useTailFollower(paused ? undefined : follower);

  return (
    <>
      <ErrorNotice error={error} />
      <UnreadableNotice ranges={tail?.unreadable ?? []} />
      <Card>
        <div className="flex min-h-10 items-center gap-2 border-b py-1.5 pr-2 pl-4 text-muted text-xs">
          <span
            className={`size-1.5 shrink-0 rounded-full ${paused ? "bg-muted" : "bg-good motion-safe:animate-pulse"}`}
          />
          <p className="flex-1">
            <span className="font-medium text-ink">{paused ? "Paused." : "Following."}</span> Shows up to{" "}
            {MESSAGES_PER_SECOND} a second and keeps the last {formatCount(MESSAGES_KEPT)}.{" "}
            {tail && tail.skipped > 0 && (
              <span className="font-medium text-warning max-sm:block">
                Skipped {hasGaps && "up to "}
                {countOf(tail.skipped, "message")}.
              </span>
            )}
          </p>
          <Button size="small" onClick={() => setPaused(!paused)}>
            {paused ? <Play /> : <Pause />}
            {paused ? "Resume" : "Pause"}
          </Button>
        </div>
        {!tail && !error && <LoadingRows />}
        {tail?.messages.length === 0 && (
          <EmptyState
            icon={Radio}
            title="Waiting for new messages"
            description="Send one, and it appears here:"
          >
            <SendCommand topic={topicName} partition={partition} />
          </EmptyState>
        )}
        {/* An opened message would otherwise be pushed off the list while it is being read. */}
        {tail && tail.messages.length > 0 && (
          <MessageList topicName={topicName} messages={tail.messages} onOpen={() => setPaused(true)} />
        )}
      </Card>
    </>
  );
}

import { RefreshCw, SearchX } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { MessageFilter, TopicView } from "@/engine/admin/types";
import { isUnreachable } from "../data/errors";
import { useLive } from "../data/live";
import { formatCompact } from "../format/units";
import { SendCommand } from "../topics/first-message";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { EmptyState, ErrorNotice, LoadingRows } from "../ui/states";
import { isSearch } from "./filter";
import { MessageList } from "./message-list";
import { ScanStatus } from "./scan-status";
import { UnreadableNotice } from "./unreadable-notice";
import { useScan } from "./use-scan";

interface BrowserProps {
  topic: TopicView;
  filter: MessageFilter;
  order: "newest" | "oldest";
  onRefresh(): void;
}

/** Mounted only while a scan waits for the broker, so that the list is not rendered again every second. */
function WhenReachable({ onReachable }: { onReachable(): void }): null {
  const { overview } = useLive();
  const [lastSeen] = useState(overview);
  const notify = useEffectEvent(onReachable);
  useEffect(() => {
    if (overview !== lastSeen) notify();
  }, [overview, lastSeen]);
  return null;
}

/** The list holds still while it is read. Its refresh button counts what has arrived since. */
export function MessageBrowser({ topic, filter, order, onRefresh }: BrowserProps): ReactNode {
  const scan = useScan({ name: topic.name, order, ...filter });
  const searching = isSearch(filter);
  const finished = scan.cursor === null;
  const empty = scan.messages.length === 0;

  const [atStart] = useState(topic.partitions);
  const arrived = topic.partitions
    .filter(({ id }) => (filter.partition ?? id) === id)
    .reduce((sum, { id, highWatermark }) => {
      const before = atStart[id] ? atStart[id].highWatermark : 0;
      return highWatermark === null || before === null ? sum : sum + highWatermark - before;
    }, 0);

  const awaitedFirstMessage = finished && empty && !searching && arrived > 0;
  useEffect(() => {
    if (awaitedFirstMessage) onRefresh();
  }, [awaitedFirstMessage, onRefresh]);

  return (
    <>
      <ErrorNotice error={scan.error} />
      {scan.error && isUnreachable(scan.error) && <WhenReachable onReachable={scan.resume} />}
      <UnreadableNotice ranges={scan.unreadable} />
      <Card>
        <ScanStatus scan={scan} searching={searching}>
          <Button size="small" tone="quiet" onClick={onRefresh}>
            {arrived > 0 && (
              <span className="text-accent">
                {topic.messagesEstimated && "~"}
                {formatCompact(arrived)} new
              </span>
            )}
            <RefreshCw />
            <span className="max-sm:sr-only">Refresh</span>
          </Button>
        </ScanStatus>
        {!empty && <MessageList topicName={topic.name} messages={scan.messages} />}
        {empty && scan.running && <LoadingRows />}
        {empty && scan.interrupted && (
          <EmptyState
            icon={SearchX}
            title="Nothing found so far"
            description="Resume to go on from where it stopped."
          />
        )}
        {empty && finished && searching && (
          <EmptyState
            icon={SearchX}
            title="No message matches"
            description="The search is complete. A key, tag or id must match exactly."
          />
        )}
        {empty && finished && !searching && (
          <EmptyState title="No messages yet" description="Send one, and it appears here:">
            <SendCommand topic={topic.name} partition={filter.partition} />
          </EmptyState>
        )}
        {!empty && !finished && (
          <footer className="flex justify-center border-t p-2">
            <Button
              size="small"
              tone="quiet"
              aria-disabled={scan.running}
              onClick={() => scan.running || scan.resume()}
            >
              {scan.running ? "Loading…" : order === "newest" ? "Load older" : "Load newer"}
            </Button>
          </footer>
        )}
      </Card>
    </>
  );
}

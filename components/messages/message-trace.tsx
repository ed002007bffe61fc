import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import type { ReactNode } from "react";
import type { GroupPosition, MessageRef, MessageTrace as Trace } from "@/engine/admin/types";
import { useCan } from "../account/account";
import { groupPath, topicPath } from "../data/paths";
import { POLL_MS, trpc } from "../data/trpc";
import { countOf, formatBytes, formatCount, formatOffsets } from "../format/units";
import { queueMessagePath, STANDING_LABELS } from "../queues/standing";
import { EngineLabel, StatusDot, type Tone } from "../ui/labels";
import { ErrorNotice, Skeleton } from "../ui/states";

function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section aria-label={title} className="flex flex-col gap-1.5 border-t pt-2.5 text-xs">
      <p className="font-medium">{title}</p>
      {children}
    </section>
  );
}

function Stored({ place, trace }: { place: MessageRef; trace: Trace }): ReactNode {
  const { segment, indexEntry: entry } = trace;
  const inStorage = { tab: "storage", partition: place.partition, at: place.offset };
  return (
    <dl className="grid grid-cols-[5.5rem_minmax(0,1fr)] gap-x-3 gap-y-1.5">
      <dt className="text-muted">Engine</dt>
      <dd>
        <EngineLabel engine={segment.engine} />
      </dd>
      <dt className="text-muted">Segment</dt>
      <dd className="wrap-anywhere">
        <Link href={topicPath(place.name, inStorage)} prefetch={false} className="link font-mono">
          {segment.file ?? "in memory"}
        </Link>
      </dd>
      <dt className="text-muted">Index entry</dt>
      <dd>
        <Link
          href={topicPath(place.name, { ...inStorage, batch: entry.offset })}
          prefetch={false}
          className="link underline"
        >
          Batch {formatOffsets({ startOffset: entry.offset, endOffset: entry.endOffset })}
        </Link>
        , {formatBytes(entry.size)} at byte {formatCount(entry.position)}
      </dd>
    </dl>
  );
}

function Reader({
  tone,
  verdict,
  children,
}: {
  tone: Tone;
  verdict: string;
  children: ReactNode;
}): ReactNode {
  return (
    <li className="flex items-center gap-1.5">
      <StatusDot tone={tone} />
      <span className="min-w-0 flex-1 truncate">{children}</span>
      <span className="shrink-0 text-muted">{verdict}</span>
    </li>
  );
}

function verdictOf({ toGo, passed }: GroupPosition): string {
  if (passed) return "Passed it";
  if (toGo === null) return "No offset here yet";
  return toGo === 0 ? "It is next" : `${formatCount(toGo)} to go`;
}

function Readers({ place, trace: { groups, queues } }: { place: MessageRef; trace: Trace }): ReactNode {
  return (
    <>
      {groups.total + queues.length === 0 && (
        <p className="text-muted">No group or queue reads this topic.</p>
      )}
      <ul className="flex max-h-48 flex-col gap-1.5 overflow-y-auto empty:hidden">
        {queues.map(({ state, ...queue }) => (
          <Reader
            key={queue.id}
            tone={state === "settled" ? "good" : state === "unacked" ? "busy" : "warning"}
            verdict={state ? STANDING_LABELS[state] : "No answer"}
          >
            <span className="text-muted">queue</span>{" "}
            <Link
              href={queueMessagePath(queue, place)}
              prefetch={false}
              title={queue.name}
              className="link underline"
            >
              {queue.name}
            </Link>
          </Reader>
        ))}
        {groups.items.map((group) => (
          <Reader key={group.id} tone={group.passed ? "good" : "warning"} verdict={verdictOf(group)}>
            <span className="text-muted">group</span>{" "}
            <Link href={groupPath(group.id)} prefetch={false} title={group.id} className="link underline">
              {group.id}
            </Link>
          </Reader>
        ))}
      </ul>
      {groups.total > 1 && (
        <p className="text-muted">
          {formatCount(groups.passed)} of {countOf(groups.total, "group")} committed past it.
          {groups.items.length < groups.total && ` The first ${groups.items.length} are listed.`}
        </p>
      )}
      {groups.incomplete && (
        <p className="text-warning">Some groups may be missing: a node did not answer.</p>
      )}
    </>
  );
}

/** Where a message lies, and who has passed it. It follows the consumers while it is open. */
export function MessageTrace(place: MessageRef): ReactNode {
  const mayView = useCan("view");
  const { data: trace, error } = useQuery(
    trpc.messages.trace.queryOptions(place, { enabled: mayView, refetchInterval: POLL_MS, gcTime: 0 }),
  );
  if (!mayView) return null;
  if (error) return <ErrorNotice error={error} />;
  return (
    <>
      <Section title="Consumers">{trace ? <Readers place={place} trace={trace} /> : <Skeleton />}</Section>
      <Section title="Stored">
        {trace ? <Stored place={place} trace={trace} /> : <Skeleton className="h-15" />}
      </Section>
    </>
  );
}

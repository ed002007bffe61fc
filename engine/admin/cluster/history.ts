/** Pages of elections and ISR changes, newest first, from the events that each group keeps. */
import { type GroupState, NO_LEADER } from "../../cluster/group-state";
import { requireTopic } from "../messages/require";
import type { Page, PageRequest } from "../types";
import { readCursor } from "./cursors";
import { type FoldedEvent, foldEvents } from "./fold-events";
import { selectGroups } from "./group-list";
import type { Scope } from "./scope";
import type { GroupContents, HistoryRow } from "./types";

const NAMED_GROUPS = 3;

const ascending = (ids: Iterable<number>): number[] => [...ids].sort((a, b) => a - b);

export class History {
  private latest: { fingerprint: string; folds: Promise<FoldedEvent[]> } | undefined;

  constructor(private readonly scope: Scope) {}

  /** A cursor is a time and how many rows of that time to skip, so new rows do not shift a later page. */
  async page({ topic, limit, cursor }: PageRequest & { topic?: string }): Promise<Page<HistoryRow>> {
    const [from, skipped] = readCursor(cursor) ?? [Number.POSITIVE_INFINITY, 0];
    const { groups, partitions } = await selectGroups(this.scope, topic);
    // A shared group is older than most of its topics.
    const since = topic === undefined ? undefined : requireTopic(this.scope.broker.topics, topic).createdAt;
    const folds = await (since === undefined ? this.foldAll(groups) : foldEvents(groups, since));
    const firstAt = (latest: number): number => {
      const index = folds.findIndex(({ time }) => time <= latest);
      return index < 0 ? folds.length : index;
    };
    const start = firstAt(from) + skipped;

    const items: HistoryRow[] = [];
    for (const { time, kind, cause, groupIds, leaders, isr } of folds.slice(start, start + limit)) {
      const named: GroupContents[] = [];
      for (const id of groupIds) {
        if (named.push(await this.scope.contents.describe(id, partitions?.get(id))) === NAMED_GROUPS) break;
      }
      items.push({
        time,
        kind,
        cause,
        groupCount: groupIds.size,
        groups: named,
        leaders: ascending(leaders).filter((leader) => leader !== NO_LEADER),
        isr: isr && ascending(isr),
      });
    }
    const next = folds[start + limit];
    return { items, nextCursor: next ? `${next.time}-${start + limit - firstAt(next.time)}` : null };
  }

  /** Folds again only after a change: every write raises a version. */
  private foldAll(groups: readonly GroupState[]): Promise<FoldedEvent[]> {
    const fingerprint = `${groups.length} ${groups.reduce((sum, { version }) => sum + version, 0)}`;
    if (this.latest?.fingerprint !== fingerprint) this.latest = { fingerprint, folds: foldEvents(groups) };
    return this.latest.folds;
  }
}

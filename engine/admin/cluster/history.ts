/** Pages of elections and ISR changes, newest first, from the events that each group keeps. */
import { NO_LEADER } from "../../cluster/group-state";
import type { Partition } from "../../topics/types";
import { requireTopic } from "../messages/require";
import { numbersIn } from "../paging";
import type { Page, PageRequest } from "../types";
import { type FoldedEvent, foldEvents } from "./fold-events";
import { selectGroups } from "./group-list";
import type { Scope } from "./scope";
import type { GroupContents, HistoryRow } from "./types";

const NAMED_GROUPS = 3;

const ascending = (ids: Iterable<number>): number[] => [...ids].sort((a, b) => a - b);

async function gather(
  scope: Scope,
  topic: string | undefined,
): Promise<{ folds: FoldedEvent[]; partitions: Map<number, Partition[]> | undefined }> {
  // A shared group is older than most of its topics.
  const since = topic === undefined ? 0 : requireTopic(scope.broker.topics, topic).createdAt;
  const { groups, partitions } = await selectGroups(scope, topic);
  return { folds: await foldEvents(groups, since), partitions };
}

/** A cursor is a time and how many rows of that time to skip, so new rows do not shift a later page. */
export async function listHistory(
  scope: Scope,
  { topic, limit, cursor }: PageRequest & { topic?: string },
): Promise<Page<HistoryRow>> {
  const [from, skipped] = numbersIn<[number, number]>(cursor, 2) ?? [Number.POSITIVE_INFINITY, 0];
  const { folds, partitions } = await (topic === undefined && scope.contents.showsAll
    ? scope.memo.of("history", () => gather(scope, topic))
    : gather(scope, topic));
  const firstAt = (latest: number): number => folds.findLastIndex(({ time }) => time > latest) + 1;
  const start = firstAt(from) + skipped;

  const items: HistoryRow[] = [];
  for (const { time, kind, cause, groupIds, leaders, isr } of folds.slice(start, start + limit)) {
    const groups: GroupContents[] = [];
    for (const id of groupIds) {
      if (groups.push(await scope.contents.describe(id, partitions?.get(id))) === NAMED_GROUPS) break;
    }
    items.push({
      time,
      kind,
      cause,
      groupCount: groupIds.size,
      groups,
      leaders: ascending(leaders).filter((leader) => leader !== NO_LEADER),
      isr: isr && ascending(isr),
    });
  }
  const next = folds[start + limit];
  return { items, nextCursor: next ? `${next.time}-${start + limit - firstAt(next.time)}` : null };
}

/** Why a group or a queue is behind, as far as its figures tell. */
import { type ConsumerGroupView, type MemberSummary, type QueueView, sumOf } from "@/engine/admin/types";
import { countOf, formatAge, formatCount, formatRate } from "../format/units";

/** Clients commit every 5 seconds by default, so a group that keeps up always seems about that far behind. */
export const KEEPING_UP_SECONDS = 10;
/** A consumer is slow when the typical one does this many times better. */
const SLOW_FACTOR = 3;
const MAX_NAMED = 3;

export interface MemberRow extends MemberSummary {
  readonly lag: number;
  readonly secondsBehind: number;
  readonly isSlow: boolean;
}

export type ConsumerRow = QueueView["consumers"][number] & { readonly at: number; readonly isSlow: boolean };

export const nameOf = ({ instanceId, clientId, memberId }: MemberSummary): string =>
  instanceId ?? (clientId || memberId);

/** The better of the two in the middle, so that of two consumers one can be slow. */
function typicalOf(values: readonly number[], better: "low" | "high"): number {
  const bestFirst = values.toSorted((a, b) => (better === "low" ? a - b : b - a));
  return bestFirst[Math.floor((values.length - 1) / 2)] ?? 0;
}

/** The furthest behind first. */
export function memberRowsOf({ members, partitions }: ConsumerGroupView): MemberRow[] {
  const byMember = new Map<string | null, { lag: number; secondsBehind: number }>();
  for (const { memberId, lag, secondsBehind } of partitions) {
    const sum = byMember.get(memberId) ?? { lag: 0, secondsBehind: 0 };
    byMember.set(memberId, {
      lag: sum.lag + (lag ?? 0),
      secondsBehind: Math.max(sum.secondsBehind, secondsBehind ?? 0),
    });
  }
  // A member with no partitions is not keeping up, it is idle.
  const typical = typicalOf(
    members.flatMap(({ memberId }) => byMember.get(memberId)?.secondsBehind ?? []),
    "low",
  );
  const slowFrom = Math.max(KEEPING_UP_SECONDS, SLOW_FACTOR * typical);
  const rows = members.map((member) => {
    const figures = byMember.get(member.memberId) ?? { lag: 0, secondsBehind: 0 };
    return { ...member, ...figures, isSlow: figures.secondsBehind >= slowFrom };
  });
  // The others keep their order, so that rows do not jump with each commit.
  return rows.sort((a, b) => Number(b.isSlow) * b.lag - Number(a.isSlow) * a.lag);
}

/** The slow ones first. One that holds nothing is waiting, not slow. */
export function consumerRowsOf({ consumers, lag }: QueueView): ConsumerRow[] {
  const paces = consumers.flatMap(({ active, ackedPerSecond }) => (active ? (ackedPerSecond ?? []) : []));
  const typical = typicalOf(paces, "high");
  const isBehind = (lag?.secondsBehind ?? 0) >= KEEPING_UP_SECONDS;
  // Where the others have drained the queue they have no pace, and it is the holders that keep it behind.
  const someWait = consumers.some(({ active, unacked }) => active && unacked === 0);
  const rows = consumers.map((consumer, at) => {
    const { unacked, ackedPerSecond: pace } = consumer;
    const lagsOthers = pace !== null && (SLOW_FACTOR * pace < typical || (pace === 0 && someWait));
    return { ...consumer, at, isSlow: isBehind && unacked > 0 && lagsOthers };
  });
  return rows.sort((a, b) => Number(b.isSlow) - Number(a.isSlow));
}

function listed(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return new Intl.ListFormat("en").format([
    ...names.slice(0, MAX_NAMED),
    ...(more > 0 ? [`${formatCount(more)} more`] : []),
  ]);
}

type Pace = Pick<ConsumerGroupView, "producedPerSecond" | "consumedPerSecond">;

function paceText({ producedPerSecond, consumedPerSecond }: Pace, verb: string): string {
  if (producedPerSecond === null || consumedPerSecond === null) return "";
  if (consumedPerSecond === 0) return ` Nothing was ${verb} in the last minute.`;
  return ` Messages arrive at ${formatRate(producedPerSecond)}, and are ${verb} at ${formatRate(consumedPerSecond)}.`;
}

/** Undefined while it keeps up. */
export function causeInGroup(group: ConsumerGroupView): string | undefined {
  const { members, partitions, secondsBehind, lag, state, consumedPerSecond } = group;
  if ((secondsBehind ?? 0) < KEEPING_UP_SECONDS) return undefined;
  const pace = paceText(group, "committed");
  if (state === "rebalancing")
    return `The group is rebalancing, and partitions wait for their new owners.${pace}`;
  if (members.length === 0)
    return consumedPerSecond
      ? `Its consumers assign their own partitions.${pace}`
      : "The group has no members, so nothing is read. Start its consumers.";
  const rows = memberRowsOf(group);
  const slow = rows.filter(({ isSlow }) => isSlow);
  if (slow.length > 0) {
    const share = Math.round((100 * sumOf(slow, (row) => row.lag)) / (lag || 1));
    const names = listed(slow.map((member) => `${nameOf(member)} on ${member.clientHost}`));
    const behind = formatAge(1000 * Math.max(...slow.map((member) => member.secondsBehind)));
    return `${slow.length === 1 ? "The slow member is" : "The slow members are"} ${names}: ${behind} behind, with ${share}% of the lag.`;
  }
  if (rows.every((row) => row.secondsBehind < KEEPING_UP_SECONDS)) {
    const unread = partitions.filter((row) => row.memberId === null && row.lag).map(({ topic }) => topic);
    return `The members keep up. The lag is in partitions that no member reads, of ${listed([...new Set(unread)])}.`;
  }
  const spare = partitions.filter(({ memberId }) => memberId !== null).length - members.length;
  const room =
    spare > 0
      ? `There are partitions for ${countOf(spare, "more member")}.`
      : "More members would need more partitions.";
  return `${members.length === 1 ? "Its one member is behind" : "No one member stands out"}.${pace} ${room}`;
}

/** Undefined while it keeps up. */
export function causeInQueue(queue: QueueView): string | undefined {
  const { lag, consumers } = queue;
  if (!lag || (lag.secondsBehind ?? 0) < KEEPING_UP_SECONDS) return undefined;
  const pace = paceText(lag, "acknowledged");
  if (consumers.length === 0)
    return lag.consumedPerSecond
      ? `No consumer is subscribed.${pace}`
      : "The queue has no consumer, so its messages wait.";
  const slow = consumerRowsOf(queue).filter(({ isSlow }) => isSlow);
  if (slow.length === 0)
    return `${consumers.length === 1 ? "Its one consumer is behind" : "No one consumer stands out"}.${pace}`;
  const held = countOf(
    sumOf(slow, ({ unacked }) => unacked),
    "unacknowledged message",
  );
  return `${slow.length === 1 ? "The slow consumer is" : "The slow consumers are"} ${listed(slow.map(({ label }) => label))}, with ${held}.${pace}`;
}

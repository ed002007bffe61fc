/**
 * The groups or queues that are furthest behind, for alerts and metrics. How long a message has waited takes a
 * look into an index, so each round asks that only of a bounded number: those whose lag would take longest to
 * consume at their recent pace.
 */
import type { PartitionKey } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { PartitionProbes } from "../consumers/partition-probes";
import { Top } from "../top";
import type { Alert } from "../types";
import { counted, formatSeconds } from "../words";
import type { LagHistories, LagSample, Pace } from "./histories";

export const MAX_LAGGARDS = 100;
/** Of one group or queue, in a list or a round. */
export const MAX_AGES = 8;
const MAX_ALERTS = 5;
/** One whose consumers left longer ago than this is taken to be stopped on purpose. */
const IN_USE_MS = 3_600_000;
/** The weight of the newest sample in a pace. */
const SMOOTHING = 0.2;
/** Keeps those that consume nothing in the order of their lag. */
const LEAST_PER_SECOND = 0.001;

/** What the two kinds share. */
export interface LagTools {
  readonly histories: LagHistories;
  readonly probes: PartitionProbes;
  /** One that is this far behind gets an alert. */
  readonly warningMs: number;
}

/** What is remembered of one from each sample to the next. */
export interface Watch extends LagSample {
  readonly consumerCount: number;
  readonly usedAt: number;
  readonly recentPerSecond: number;
}

export type Position = readonly [partition: PartitionKey, offset: number];

export interface Laggard<Subject> {
  readonly subject: Subject;
  readonly key: string;
  readonly watch: Watch;
  /** Null if no leader answered. */
  secondsBehind: number | null;
}

const isInUse = ({ time, usedAt }: Watch): boolean => time - usedAt < IN_USE_MS;
const waitOf = ({ lag, recentPerSecond }: Watch): number => lag / (recentPerSecond + LEAST_PER_SECOND);
const tierOf = (watch: Watch): number => (watch.lag === 0 ? 0 : 1 + Number(isInUse(watch)));

export function nextWatch(
  before: Watch | undefined,
  now: LagSample,
  consumerCount: number,
  usedAt = 0,
): Watch {
  const seconds = before ? (now.time - before.time) / 1000 : 0;
  const perSecond = before && seconds > 0 ? Math.max(0, now.consumed - before.consumed) / seconds : 0;
  return {
    ...now,
    consumerCount,
    usedAt: consumerCount > 0 ? now.time : Math.max(usedAt, before?.usedAt ?? 0),
    recentPerSecond: (1 - SMOOTHING) * (before?.recentPerSecond ?? 0) + SMOOTHING * perSecond,
  };
}

/** For each list, how long the oldest of the messages at its positions has been in the broker. */
export async function secondsBehindAt(
  probes: PartitionProbes,
  lists: readonly (readonly Position[])[],
): Promise<(number | null)[]> {
  const agesMs = await probes.ages.ask(lists.flat());
  return lists.map(({ length }) => {
    const known = agesMs.splice(0, length).filter((ageMs) => ageMs !== undefined);
    return length > 0 && known.length === 0 ? null : Math.max(0, ...known) / 1000;
  });
}

export class LagRound<Subject> {
  private readonly top = new Top<Laggard<Subject>>(
    MAX_LAGGARDS,
    (a, b) => tierOf(b.watch) - tierOf(a.watch) || waitOf(b.watch) - waitOf(a.watch),
  );

  add(subject: Subject, key: string, watch: Watch): void {
    this.top.add({ subject, key, watch, secondsBehind: null });
  }

  /** The furthest behind first. */
  async end(
    probes: PartitionProbes,
    positionsOf: (subject: Subject) => readonly Position[],
  ): Promise<Laggard<Subject>[]> {
    const laggards = this.top.items();
    const seconds = await secondsBehindAt(
      probes,
      laggards.map(({ subject }) => positionsOf(subject)),
    );
    for (const [at, laggard] of laggards.entries()) laggard.secondsBehind = seconds[at] ?? null;
    return laggards.sort((a, b) => (b.secondsBehind ?? 0) - (a.secondsBehind ?? 0));
  }
}

function outlookOf({ consumerCount }: Watch, { consumedPerSecond, secondsToCatchUp }: Pace): string {
  if (consumerCount === 0 && !consumedPerSecond) return " It has no consumer.";
  if (secondsToCatchUp !== null) return ` At this pace it catches up in ${formatSeconds(secondsToCatchUp)}.`;
  if (consumedPerSecond === null) return "";
  return consumedPerSecond === 0 ? " It makes no progress." : " It is not catching up.";
}

/** Every id starts with `lag:`. */
export function lagAlerts<Subject>(
  kind: "group" | "queue",
  laggards: readonly Laggard<Subject>[],
  { histories, warningMs }: LagTools,
  describe: (subject: Subject) => { name: string; link: Pick<Alert, "group" | "queue"> },
): Alert[] {
  const severityOf = ({ watch }: Laggard<Subject>): Alert["severity"] =>
    isInUse(watch) ? "warning" : "info";
  const late = laggards
    .filter(({ secondsBehind }) => 1000 * (secondsBehind ?? 0) >= warningMs)
    .sort((a, b) => Number(isInUse(b.watch)) - Number(isInUse(a.watch)));
  const alerts = late.slice(0, MAX_ALERTS).map((laggard): Alert => {
    const { subject, key, watch, secondsBehind } = laggard;
    const { name, link } = describe(subject);
    const message =
      `The ${kind} ${JSON.stringify(name)} is ${formatSeconds(secondsBehind ?? 0)} behind, with ` +
      `${counted(watch.lag, "message")} to go.${outlookOf(watch, histories.paceOf(key))}`;
    return { id: `lag:${key}`, severity: severityOf(laggard), message, topic: null, ...link };
  });
  const next = late[MAX_ALERTS];
  if (!next) return alerts;
  const more = late.length - MAX_ALERTS;
  const message = `${late.length === MAX_LAGGARDS ? "At least " : ""}${counted(more, `more ${kind}`)} ${more === 1 ? "is" : "are"} behind.`;
  return [...alerts, { id: `lag:${kind}s`, severity: severityOf(next), message, topic: null }];
}

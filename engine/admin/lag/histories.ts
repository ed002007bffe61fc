/** The lag of groups and queues over time. A node records those that it coordinates, and keeps that when they move. */
import { createHash } from "node:crypto";
import { sumOf } from "../../common/lists";
import type { MetricsRange } from "../../metrics/ranges";
import type { Shelf } from "../../metrics/shelves";
import type { StoredPoint } from "../../metrics/timeline";
import type { Broker } from "../../types";
import type { LagPoint } from "../consumers/types";
import { NodeMethod } from "../live-nodes";

export const SAMPLE_MS = 5_000;
/** Clients commit every few seconds, so a shorter look would show only that rhythm. */
const PACE_MS = 60_000;
const MAX_KEY_LENGTH = 200;

export function lagKeyOf(kind: "group" | "queue", id: string): string {
  return `${kind}:${id.length > MAX_KEY_LENGTH ? createHash("sha256").update(id).digest("hex") : id}`;
}

export interface LagSample {
  readonly time: number;
  readonly lag: number;
  /** These two are running totals, of which only the rise counts. */
  readonly produced: number;
  readonly consumed: number;
}

/** Over the last minute. Each is null until there are two samples. */
export interface Pace {
  producedPerSecond: number | null;
  consumedPerSecond: number | null;
  /** Also null while the lag is not shrinking. */
  secondsToCatchUp: number | null;
}

const rateOf = (count: number, seconds: number): number | null =>
  seconds > 0 ? Math.round((100 * count) / seconds) / 100 : null;

function lagPointOf({ time, seconds, values: [lag = 0, produced = 0, consumed = 0] }: StoredPoint): LagPoint {
  return {
    time,
    lag,
    producedPerSecond: rateOf(produced, seconds),
    consumedPerSecond: rateOf(consumed, seconds),
  };
}

export class LagHistories {
  private readonly parts: NodeMethod<{ key: string; range: MetricsRange }, LagPoint[]>;

  constructor(
    broker: Broker,
    private readonly shelf: Shelf,
  ) {
    this.parts = new NodeMethod(broker, "lag.points", ({ key, range }) =>
      this.pointsHere(key, range).map(lagPointOf),
    );
  }

  /** Starts a history, if there is none and there is room. */
  begin(key: string, { time, lag }: LagSample): void {
    const second = Math.floor(time / 1000);
    if (!this.shelf.timelines.has(key)) this.shelf.open(key, second)?.add(second, 0, [lag, 0, 0]);
  }

  /** One that has no consumer, and in which nothing has ever moved, costs no history. */
  note(key: string, before: LagSample | undefined, now: LagSample, hasConsumers: boolean): void {
    const hasMoved = before && (now.lag !== before.lag || now.consumed !== before.consumed);
    if (hasConsumers || hasMoved) this.begin(key, before ?? now);
    const { time, produced, consumed } = before ?? now;
    this.shelf.timelines
      .get(key)
      ?.add(Math.floor(now.time / 1000), Math.max(0, now.time - time) / 1000, [
        now.lag,
        Math.max(0, now.produced - produced),
        Math.max(0, now.consumed - consumed),
      ]);
  }

  /** Of all live nodes, oldest first. */
  async points(key: string, range: MetricsRange): Promise<LagPoint[]> {
    return [...(await this.parts.askAll({ key, range })).values()].flat().sort((a, b) => a.time - b.time);
  }

  recentLagOf(key: string): number[] {
    return this.pointsHere(key, "5m").map(({ values }) => values[0] as number);
  }

  paceOf(key: string): Pace {
    const all = this.pointsHere(key, "5m");
    const endTime = all.at(-1)?.time ?? 0;
    const [first, ...later] = all.filter(({ time }) => time >= endTime - PACE_MS);
    const seconds = sumOf(later, (point) => point.seconds);
    const perSecond = (column: number): number | null =>
      rateOf(
        sumOf(later, ({ values }) => values[column] ?? 0),
        seconds,
      );
    const consumedPerSecond = perSecond(2);
    const lag = later.at(-1)?.values[0] ?? 0;
    const shrunkBy = (first?.values[0] ?? 0) - lag;
    const isGaining = first && consumedPerSecond && shrunkBy > 0;
    return {
      producedPerSecond: perSecond(1),
      consumedPerSecond,
      secondsToCatchUp: isGaining ? Math.ceil((lag * (endTime - first.time)) / 1000 / shrunkBy) : null,
    };
  }

  private pointsHere(key: string, range: MetricsRange): StoredPoint[] {
    return this.shelf.timelines.get(key)?.points(range, Date.now() / 1000) ?? [];
  }
}

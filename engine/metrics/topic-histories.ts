/**
 * Records a bounded number of topics: the first to have traffic, then the busiest and those on screen. One that
 * loses its place keeps its past on the shelf, and goes on from there when it gets one again.
 */
import type { Topic, Topics } from "../topics/types";
import type { Rates } from "./meter";
import type { MetricsRange } from "./ranges";
import type { RateTable } from "./rate-table";
import { Series, type TrafficPoint, trafficPointOf } from "./series";
import type { Shelf } from "./shelves";

export const MAX_HISTORIES = 256;
/** How long a history outranks all others after someone looked at it. */
const WATCH_SECONDS = 10;

export interface TopicHistory {
  readonly topic: Topic;
  readonly series: Series;
  /** Counts since the history began. */
  readonly totals: Rates;
  watchedUntil: number;
}

const keyOf = ({ id, createdAt }: Topic): string => `${id}@${createdAt}`;

export class TopicHistories {
  private readonly byTopicId = new Map<number, TopicHistory>();
  /** The busiest topic of this second that has no history. */
  private challenger: Topic | undefined;
  private challengerCredit = 0;
  private second = 0;
  /** By the clock, unlike `second`. */
  private endSecond = 0;

  constructor(
    private readonly rates: RateTable,
    private readonly shelf: Shelf,
  ) {}

  /** Oldest first. It counts as a look at the topic. */
  points(topic: Topic, range: MetricsRange): TrafficPoint[] {
    const recorded = this.watch(topic)?.series.points(range);
    return (
      recorded ??
      this.shelf.timelines.get(keyOf(topic))?.points(range, this.endSecond).map(trafficPointOf) ??
      []
    );
  }

  /** After a restart, goes on with the topics that were recorded last, so that their quiet is no gap. */
  resume(topics: Pick<Topics, "findById">): void {
    const latestFirst = [...this.shelf.timelines].sort(([, a], [, b]) => b.lastSecond - a.lastSecond);
    for (const [key] of latestFirst) {
      const topic = topics.findById(Number.parseInt(key, 10));
      if (!topic || keyOf(topic) !== key) this.shelf.remove(key);
      else this.forTraffic(topic, 0);
    }
  }

  find(topic: Topic): TopicHistory | undefined {
    return this.byTopicId.get(topic.id);
  }

  all(): Iterable<TopicHistory> {
    return this.byTopicId.values();
  }

  /** Where to count a topic's traffic, if it has a history or there is room for one. */
  forTraffic(topic: Topic, credit: number): TopicHistory | undefined {
    const history = this.find(topic);
    if (history) return history;
    if (this.byTopicId.size < MAX_HISTORIES) return this.add(topic);
    if (credit > this.challengerCredit) {
      this.challenger = topic;
      this.challengerCredit = credit;
    }
    return undefined;
  }

  /** Keeps the topic's history for a while, or starts one if the topic has traffic. */
  watch(topic: Topic): TopicHistory | undefined {
    let history = this.find(topic);
    if (!history && this.rates.creditOf(topic.id) >= 0.25)
      history = this.displace(topic, Number.POSITIVE_INFINITY);
    if (history) history.watchedUntil = this.second + WATCH_SECONDS;
    return history;
  }

  forget(topic: Topic): void {
    this.shelf.remove(keyOf(topic));
    this.byTopicId.delete(topic.id);
    if (this.challenger === topic) this.challenger = undefined;
  }

  close(endSecond: number, seconds: number): void {
    this.second += seconds;
    this.endSecond = endSecond;
    for (const history of this.byTopicId.values()) {
      const { series, totals } = history;
      const { current } = series;
      totals.messagesIn += current.messagesIn;
      totals.messagesOut += current.messagesOut;
      totals.bytesIn += current.bytesIn;
      totals.bytesOut += current.bytesOut;
      series.close(endSecond, seconds);
    }
    // Twice as busy, so that equals do not take turns.
    if (this.challenger && !this.find(this.challenger))
      this.displace(this.challenger, this.challengerCredit / 2);
    this.challenger = undefined;
    this.challengerCredit = 0;
  }

  /** Gives `topic` the place of the quietest history, if that has less credit than `creditLimit`. */
  private displace(topic: Topic, creditLimit: number): TopicHistory | undefined {
    if (this.byTopicId.size < MAX_HISTORIES) return this.add(topic);
    let quietest: TopicHistory | undefined;
    let leastCredit = creditLimit;
    for (const history of this.byTopicId.values()) {
      const credit = this.rates.creditOf(history.topic.id);
      if (credit >= leastCredit || history.watchedUntil > this.second) continue;
      quietest = history;
      leastCredit = credit;
    }
    if (!quietest) return undefined;
    this.byTopicId.delete(quietest.topic.id);
    return this.add(topic);
  }

  private add(topic: Topic): TopicHistory {
    const totals = { messagesIn: 0, messagesOut: 0, bytesIn: 0, bytesOut: 0 };
    const series = new Series(this.shelf.open(keyOf(topic), this.endSecond));
    const history = { topic, series, totals, watchedUntil: 0 };
    this.byTopicId.set(topic.id, history);
    return history;
  }
}

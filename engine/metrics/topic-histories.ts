/** History for a bounded number of topics: the first to have traffic, then the busiest and those on screen. */
import type { Topic } from "../topics/types";
import type { Rates } from "./meter";
import type { RateTable } from "./rate-table";
import { Series } from "./series";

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

export class TopicHistories {
  private readonly byTopicId = new Map<number, TopicHistory>();
  /** The busiest topic of this second that has no history. */
  private challenger: Topic | undefined;
  private challengerCredit = 0;
  private second = 0;

  constructor(private readonly rates: RateTable) {}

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
    this.byTopicId.delete(topic.id);
    if (this.challenger === topic) this.challenger = undefined;
  }

  close(endSecond: number, seconds: number): void {
    this.second += seconds;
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
    this.forget(quietest.topic);
    return this.add(topic);
  }

  private add(topic: Topic): TopicHistory {
    const totals = { messagesIn: 0, messagesOut: 0, bytesIn: 0, bytesOut: 0 };
    const history = { topic, series: new Series(), totals, watchedUntil: 0 };
    this.byTopicId.set(topic.id, history);
    return history;
  }
}

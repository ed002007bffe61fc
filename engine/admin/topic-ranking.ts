import { Pacer } from "../common/pacer";
import type { Metrics } from "../metrics/metrics";
import { WINDOW_SECONDS } from "../metrics/rate-table";
import type { Broker } from "../types";
import { NodeMethod } from "./live-nodes";

interface Counts {
  readonly topicIds: readonly number[];
  readonly messages: number[];
}

/** The ids of the topics with traffic on any live node, busiest first. */
export class TopicRanking {
  private readonly counts: NodeMethod<undefined, Counts>;

  constructor(
    private readonly broker: Broker,
    private readonly metrics: Metrics,
  ) {
    this.counts = new NodeMethod(broker, "topics.counts", async () => {
      const topicIds = metrics.rates.ranking();
      const messages: number[] = [];
      const pacer = new Pacer();
      for (const id of topicIds) {
        if (pacer.due) await pacer.rest();
        const { messagesIn, messagesOut } = metrics.rates.ratesOf(id);
        messages.push(Math.round((messagesIn + messagesOut) * WINDOW_SECONDS));
      }
      return { topicIds, messages };
    });
  }

  async ids(): Promise<readonly number[]> {
    if (!this.broker.cluster.isClustered) return this.metrics.rates.ranking();
    const totals = new Map<number, number>();
    const pacer = new Pacer();
    for (const { topicIds, messages } of (await this.counts.askAll(undefined)).values()) {
      for (const [at, id] of topicIds.entries()) {
        if (pacer.due) await pacer.rest();
        totals.set(id, (totals.get(id) ?? 0) + (messages[at] as number));
      }
    }
    // A count and its place share one number, so that the native sort needs no comparator.
    const ids = [...totals.keys()];
    const keys = new Float64Array([...totals.values()]).map((total, at) => total * ids.length + at);
    return Array.from(keys.sort().reverse(), (key) => ids[key % ids.length] as number);
  }
}

/** Tells other nodes that a topic's holds have moved, with one call to each for all topics. */
import type { PeerCalls } from "../../cluster/peers";

const METHOD = "topics.holdsMoved";
const TIMEOUT_MS = 1_000;

export class HoldNews {
  private unsent = new Map<number, Set<number>>();

  constructor(
    private readonly calls: PeerCalls,
    onNews: (topicId: number) => void,
  ) {
    calls.serve(METHOD, (topicIds: readonly number[]) => {
      for (const topicId of topicIds) onNews(topicId);
    });
  }

  tell(nodeId: number, topicId: number): void {
    const topicIds = this.unsent.get(nodeId);
    if (topicIds) topicIds.add(topicId);
    else this.unsent.set(nodeId, new Set([topicId]));
  }

  /** News that is lost only delays things until the node looks by itself. */
  async send(): Promise<void> {
    const { unsent } = this;
    if (unsent.size === 0) return;
    this.unsent = new Map();
    await Promise.allSettled(
      Array.from(unsent, ([nodeId, ids]) => this.calls.call(nodeId, METHOD, [...ids], TIMEOUT_MS)),
    );
  }
}

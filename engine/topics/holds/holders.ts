import { BrokerError, shuttingDown } from "../../common/errors";
import type { Hold, Holder, Partition, Topic } from "../types";

/** All who may be owed messages. Until the first is known, everything counts as held. */
export class Holders {
  private readonly holders: Holder[] = [];
  /** Rejects each question that is open. */
  private readonly open = new Set<(error: BrokerError) => void>();
  private stopped = false;

  add(holder: Holder): void {
    this.holders.push(holder);
  }

  /** Holders keep their own state in internal topics, so none is asked about those. */
  mayHold(topic: Topic): boolean {
    if (topic.namespace === "internal") return false;
    return this.holders.length === 0 || this.holders.some((holder) => holder.mayHold(topic));
  }

  /** Whether anything of it may have to stay. */
  mayKeep(topic: Topic): boolean {
    return topic.origin === "queue" || this.mayHold(topic);
  }

  refersTo(topic: Topic): boolean {
    return this.holders.length === 0 || this.holders.some((holder) => holder.refersTo(topic));
  }

  /** Rejects if some holder cannot tell now. */
  async holdsOf(partition: Partition): Promise<Hold[]> {
    if (!this.mayHold(partition.topic)) return [];
    if (this.holders.length === 0) throw new BrokerError("NOT_READY", "The node is still starting");
    const asked = this.holders.filter((holder) => holder.mayHold(partition.topic));
    if (this.stopped) throw shuttingDown();
    return new Promise((resolve, reject) => {
      this.open.add(reject);
      Promise.all(asked.map((holder) => holder.holdsOf(partition)))
        .then((holds) => resolve(holds.flat()), reject)
        .finally(() => this.open.delete(reject));
    });
  }

  /** A holder may wait for seconds for a node to answer, and a stop must not. */
  stop(): void {
    this.stopped = true;
    for (const reject of this.open) reject(shuttingDown());
  }

  /** The offset from which nothing may be removed: Infinity if none is held, and 0 if a holder cannot tell. */
  heldFrom(partition: Partition): Promise<number> {
    return this.holdsOf(partition).then(
      (holds) => heldFrom(partition.topic, holds),
      () => 0,
    );
  }
}

/** A queue's topic with no hold keeps everything: its queue is yet to be declared, or is about to take it along. */
export function heldFrom({ origin }: Topic, holds: readonly Hold[]): number {
  if (origin === "queue" && holds.length === 0) return 0;
  return holds.reduce((lowest, { offset }) => Math.min(lowest, offset), Number.POSITIVE_INFINITY);
}

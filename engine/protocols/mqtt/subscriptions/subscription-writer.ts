import { BrokerError } from "../../../common/errors";
import type { Change } from "../../../topics/internal-table";
import { decodeHead, encodeHead, encodeSubscription, keyOf, type SessionHead } from "./stored";
import type { SubscriptionTable } from "./subscription-table";
import type { Subscription } from "./types";

const REMOVALS_PER_WRITE = 5_000;

/**
 * Changes a session's subscriptions for its coordinator. Each write expects the head that it saw, and none
 * lowers the generation, so a coordinator that has been replaced cannot undo its successor's work.
 */
export class SubscriptionWriter {
  constructor(private readonly table: SubscriptionTable<unknown>) {}

  async subscribe(
    sessionId: string,
    head: SessionHead,
    subscriptions: readonly Subscription[],
  ): Promise<void> {
    if (!this.table.entries.isCurrent) await this.table.entries.whenCurrent();
    const changes = subscriptions.map((subscription): Change => {
      const { starts } = this.table.find(sessionId, subscription.filter) ?? subscription;
      return [keyOf(sessionId, subscription.filter), encodeSubscription({ ...subscription, starts })];
    });
    await this.write(sessionId, head, changes, true);
  }

  unsubscribe(sessionId: string, head: SessionHead, filters: readonly string[]): Promise<void> {
    const changes = filters.map((filter): Change => [keyOf(sessionId, filter), null]);
    return this.write(sessionId, head, changes, false);
  }

  /** Costs no write for a session that has never subscribed. */
  moveHead(sessionId: string, head: SessionHead): Promise<void> {
    return this.write(sessionId, head, [], false);
  }

  /** For a session that has ended. */
  async removeAll(sessionId: string): Promise<void> {
    const { entries, subscribers } = this.table;
    if (!entries.isCurrent) await entries.whenCurrent();
    for (let subscriber = subscribers.get(sessionId); subscriber; subscriber = subscribers.get(sessionId)) {
      const changes: Change[] = [];
      for (const { filter } of subscriber.members())
        if (changes.push([keyOf(sessionId, filter), null]) === REMOVALS_PER_WRITE) break;
      if (changes.length === subscriber.count) changes.push([sessionId, null]);
      await entries.write(changes);
    }
  }

  private async write(
    sessionId: string,
    head: SessionHead,
    changes: readonly Change[],
    makesHead: boolean,
  ): Promise<void> {
    const { entries } = this.table;
    for (;;) {
      if (!entries.isCurrent) await entries.whenCurrent();
      const stored = entries.get(sessionId) ?? null;
      if (!stored && !makesHead) return;
      if (stored && decodeHead(stored).generation > head.generation)
        throw new BrokerError("NOT_LEADER", "Another node has taken over this session");
      const wanted = [...new Map([[sessionId, encodeHead(head)], ...changes])];
      const news = wanted.filter(([key, value]) => !isSame(entries.get(key), value));
      if (news.length === 0 || (await entries.write(news, [[sessionId, stored]]))) return;
    }
  }
}

const isSame = (stored: Buffer | undefined, value: Buffer | null): boolean =>
  stored && value ? stored.equals(value) : !stored && !value;

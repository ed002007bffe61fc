import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { Pacer } from "../../../common/pacer";
import { forEachConcurrently, Semaphore } from "../../../common/serial";
import type { Queues } from "../../../queues/types";
import type { InternalTable } from "../../../topics/internal-table";
import type { SubscriptionTable } from "../subscriptions/subscription-table";
import type { SubscriptionWriter } from "../subscriptions/subscription-writer";
import { findSessionQueue } from "./session-queue";
import { headOf, type SessionShard } from "./session-shard";
import { PROOF_OF_LEADERSHIP } from "./stored";
import { SESSION_KIND, type SessionQueueData } from "./types";

/** After a sweep that had a cause, for a write that the last coordinator still had on its way. */
const SECOND_LOOK_MS = 30_000;
const ROUTINE_MS = 10 * 60 * 1000;
const MAX_AT_ONCE = 256;

interface Suspect {
  readonly shard: SessionShard;
  readonly clientId: string;
}

/** Removes the subscriptions and queues of sessions that have ended, whatever step a crash interrupted. */
export class Leftovers {
  private readonly deleting = new Semaphore(MAX_AT_ONCE);
  private hasCause = false;
  private nextSweepAt = Infinity;

  constructor(
    private readonly parts: {
      readonly table: InternalTable<SessionShard>;
      readonly queues: Queues;
      readonly subscriptions: SubscriptionTable<unknown>;
      readonly writer: SubscriptionWriter;
      readonly logger: Logger;
    },
  ) {}

  sweepSoon(): void {
    this.hasCause = true;
  }

  /** The end of the session is committed. Nothing waits for its queue, which no route names any more. */
  async discard(sessionId: string): Promise<void> {
    const postpone = (error: unknown): void => {
      this.parts.logger.debug({ sessionId, error: messageOf(error) }, "An ended session is cleared later");
      this.sweepSoon();
    };
    await this.parts.writer
      .removeAll(sessionId)
      .then(() => void this.deleteQueue(sessionId).catch(postpone), postpone);
  }

  async sweepIfDue(): Promise<void> {
    if (!(this.hasCause || performance.now() >= this.nextSweepAt) || !this.parts.subscriptions.isCurrent)
      return;
    this.nextSweepAt = performance.now() + (this.hasCause ? SECOND_LOOK_MS : ROUTINE_MS);
    this.hasCause = false;
    try {
      await forEachConcurrently(await this.suspects(), MAX_AT_ONCE, ([id, suspect]) =>
        this.mend(id, suspect),
      );
    } catch (error) {
      this.parts.logger.debug({ error: messageOf(error) }, "Ended sessions are cleared later");
      this.sweepSoon();
    }
  }

  private async deleteQueue(sessionId: string): Promise<void> {
    const { queues } = this.parts;
    if (!queues.isCurrent) await queues.whenCurrent();
    const queue = findSessionQueue(queues, sessionId);
    if (queue) await this.deleting.run(() => queues.delete(queue));
  }

  /** By session id, of the shards led here. */
  private async suspects(): Promise<Map<string, Suspect>> {
    const { table, queues, subscriptions } = this.parts;
    const suspects = new Map<string, Suspect>();
    const pacer = new Pacer();
    const check = (sessionId: string, clientId: string, generation?: number): void => {
      const shard = table.loadedStateOf(clientId);
      const record = shard?.records.byClient.get(clientId);
      if (shard && (record?.id !== sessionId || record.generation !== (generation ?? record.generation)))
        suspects.set(sessionId, { shard, clientId });
    };
    for (const { sessionId, clientId, generation } of subscriptions.subscribers.values()) {
      if (clientId !== "") check(sessionId, clientId, generation);
      if (pacer.due) await pacer.rest();
    }
    for (const { name, data } of queues.all<SessionQueueData>(SESSION_KIND)) {
      check(name, data.clientId);
      if (pacer.due) await pacer.rest();
    }
    return suspects;
  }

  private mend(sessionId: string, { shard, clientId }: Suspect): Promise<void> {
    return shard.turns.run(clientId, async () => {
      // A coordinator that has been replaced, and does not know it yet, lacks the newest sessions.
      await shard.writer.write([PROOF_OF_LEADERSHIP]);
      const record = shard.records.byClient.get(clientId);
      if (record?.id === sessionId) return this.parts.writer.moveHead(sessionId, headOf(record));
      await this.parts.writer.removeAll(sessionId);
      await this.deleteQueue(sessionId);
    });
  }
}

/** Who changed what, or tried to. An entry that cannot be stored waits, and goes to the node's log as a last resort. */
import { BrokerError, type ErrorCode, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { within } from "../../common/patience";
import { SharedRounds } from "../../common/serial";
import type { SharedTableHost } from "../../topics/shared/protocol";
import type { Claim } from "../types";
import { AuditTopic } from "./audit-topic";
import { detailsOf, shortened } from "./details";
import { RefusalQuota } from "./refusal-quota";
import type { Actor, AuditEvent, AuditPage, AuditQuery } from "./types";

const PATIENCE_MS = 2_000;
const RETRY_MS = 1_000;
const SUMMARY_PAUSE_MS = 60_000;
const MAX_WAITING = 20_000;
const MAX_BATCH_ENTRIES = 250;
const REFUSALS: readonly ErrorCode[] = ["FORBIDDEN", "UNAUTHENTICATED", "TOO_MANY_ATTEMPTS"];

export interface Origin {
  readonly identity?: { readonly claim: Claim } | undefined;
  readonly address?: string | undefined;
  /** The identity's protocol unless given. */
  readonly interface?: Actor["interface"];
}

function actorOf({ identity, address, interface: way }: Origin): Actor {
  const { user = null, tokenId = null, protocol } = identity?.claim ?? {};
  return {
    user,
    tokenId,
    address: address ?? null,
    interface: way ?? (protocol === "http" ? "rest" : protocol) ?? null,
  };
}

export class AuditLog {
  private readonly topic: AuditTopic;
  private readonly quota = new RefusalQuota();
  private readonly waiting: AuditEvent[] = [];
  private readonly rounds = new SharedRounds(() => this.storeWaiting());
  private leftOut = 0;
  private summary: NodeJS.Timeout | undefined;
  /** Set from a failed write until one succeeds. Nobody waits for the log meanwhile. */
  private retry: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly host: SharedTableHost,
    private readonly logger: Logger,
    private readonly now: () => number,
  ) {
    this.topic = new AuditTopic(host);
  }

  /** If the log cannot be changed now, this node's next entry does it. */
  keepFor(retentionMs: number): void {
    this.topic.retentionMs = retentionMs;
    this.topic.applyRetention().catch(() => {});
  }

  /** Never rejects. Resolves once the entry is stored, or after two seconds. `error` is what was thrown. */
  async note(
    origin: Origin,
    action: string,
    target: string | null,
    { details = {}, error }: { details?: object | undefined; error?: unknown } = {},
  ): Promise<void> {
    const actor = actorOf(origin);
    const isDone = error === undefined;
    if (!isDone && !this.quota.take(actor.user, this.now())) return this.leaveOut();
    const isRefusal = error instanceof BrokerError && REFUSALS.includes(error.code);
    const event: AuditEvent = {
      time: Date.now(),
      node: this.host.cluster.nodeId,
      ...actor,
      action,
      target: target === null ? null : shortened(target),
      details: detailsOf(details, isDone),
      outcome: isDone ? "done" : isRefusal ? "refused" : "failed",
      reason: isDone ? null : shortened(messageOf(error)),
    };
    if (this.isClosed || this.waiting.length >= MAX_WAITING) return this.giveUp(event);
    this.waiting.push(event);
    if (!this.retry) await within(PATIENCE_MS, this.rounds.next());
  }

  search(query: AuditQuery): Promise<AuditPage> {
    return this.topic.search(query);
  }

  async close(): Promise<void> {
    void this.summarize();
    this.isClosed = true;
    clearTimeout(this.retry);
    if (!this.retry) await within(PATIENCE_MS, this.rounds.next());
    for (const event of this.waiting.splice(0)) this.giveUp(event);
  }

  private leaveOut(): void {
    this.leftOut++;
    this.summary ??= setTimeout(() => this.summarize(), SUMMARY_PAUSE_MS).unref();
  }

  private async summarize(): Promise<void> {
    const count = this.leftOut;
    clearTimeout(this.summary);
    this.summary = undefined;
    this.leftOut = 0;
    if (count > 0) await this.note({}, "omitRefusals", null, { details: { count } });
  }

  /** After an unknown outcome an entry may be stored twice, which is better than not at all. */
  private async storeWaiting(): Promise<void> {
    try {
      while (this.waiting.length > 0) {
        const events = this.waiting.slice(0, MAX_BATCH_ENTRIES);
        await this.topic.append(events);
        this.waiting.splice(0, events.length);
      }
      this.retry = undefined;
    } catch (error) {
      if (this.isClosed) return;
      if (!this.retry)
        this.logger.warn({ error: messageOf(error) }, "Audit entries wait, since they cannot be stored now");
      clearTimeout(this.retry);
      this.retry = setTimeout(() => this.rounds.next(), RETRY_MS).unref();
    }
  }

  private giveUp(entry: AuditEvent): void {
    this.logger.warn({ entry }, "This audit entry was not stored");
  }
}

/** Who changed what, or tried to. An entry that cannot be stored waits, and goes to the node's log as a last resort. */
import { randomBytes } from "node:crypto";
import { BrokerError, type ErrorCode, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { within } from "../../common/patience";
import { SharedRounds } from "../../common/serial";
import type { SharedTableHost } from "../../topics/shared/protocol";
import type { Claim } from "../types";
import { AuditTopic } from "./audit-topic";
import { detailsOf, shortened } from "./details";
import { RefusalQuota } from "./refusal-quota";
import type { Actor, AuditEvent, AuditPage, AuditQuery, AuditRecord, Details } from "./types";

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

interface Findings {
  readonly details?: object | undefined;
  /** What was thrown. */
  readonly error?: unknown;
  /** From `intend`, whose entry this one replaces. */
  readonly intent?: string | undefined;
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
  private readonly waiting: AuditRecord[] = [];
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

  /**
   * Call it before a change, so that no crash can hide that, and pass the result to `note` or `withdraw`. It never
   * rejects. A client with no login leaves nobody to hold to account, and is spared the second write.
   */
  async intend(
    origin: Origin,
    action: string,
    target: string | null,
    details = {},
  ): Promise<string | undefined> {
    if (actorOf(origin).user === null) return undefined;
    const intent = randomBytes(9).toString("base64url");
    const entry = { ...this.eventOf(origin, action, target, detailsOf(details, true), "unknown"), intent };
    await this.store(entry);
    if (this.waiting.includes(entry))
      this.logger.warn({ entry }, "A change begins before its audit entry is stored");
    return intent;
  }

  /** Never rejects. Resolves once the entry is stored, or after two seconds. */
  async note(
    origin: Origin,
    action: string,
    target: string | null,
    { details = {}, error, intent: ends }: Findings = {},
  ): Promise<void> {
    if (error === undefined)
      return this.store({ ...this.eventOf(origin, action, target, detailsOf(details, true), "done"), ends });
    if (!this.quota.take(actorOf(origin).user, this.now())) {
      this.leaveOut();
      return this.withdraw(ends);
    }
    const outcome = error instanceof BrokerError && REFUSALS.includes(error.code) ? "refused" : "failed";
    const event = this.eventOf(origin, action, target, detailsOf(details, false), outcome);
    return this.store({ ...event, reason: shortened(messageOf(error)), ends });
  }

  /** For an intent that no entry replaces. */
  async withdraw(intent: string | undefined): Promise<void> {
    if (intent) await this.store({ time: Date.now(), ends: intent });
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

  private eventOf(
    origin: Origin,
    action: string,
    target: string | null,
    details: Details,
    outcome: AuditEvent["outcome"],
  ): AuditEvent {
    return {
      time: Date.now(),
      node: this.host.cluster.nodeId,
      ...actorOf(origin),
      action,
      target: target === null ? null : shortened(target),
      details,
      outcome,
      reason: null,
    };
  }

  private async store(record: AuditRecord): Promise<void> {
    if (this.isClosed || this.waiting.length >= MAX_WAITING) return this.giveUp(record);
    this.waiting.push(record);
    if (!this.retry) await within(PATIENCE_MS, this.rounds.next());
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

  private giveUp(entry: AuditRecord): void {
    this.logger.warn({ entry }, "This audit entry was not stored");
  }
}

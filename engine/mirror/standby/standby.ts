/** The standby's side: it follows the mirror, watches the lease, and takes over. */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { waitAtMost } from "../../common/patience";
import type { Bucket, BucketOptions } from "../bucket/types";
import { within } from "../bucket/within";
import { nodePrefix } from "../read/manifests";
import { Follower } from "./follower";
import { DEFAULT_LEASE_MS, type LeaseEntry, Ledger, type View } from "./ledger";
import { requireConditionalWrites } from "./probe";
import { Silence } from "./silence";
import { openStandbyFolder } from "./standby-folder";

/** The time that a standby has to start serving, in leases. Then another may try, or the old primary. */
const TAKEOVER_LEASES = 8;
const POLLS_PER_LEASE = 8;
const BEATS_PER_LEASE = 4;
const STOP_PATIENCE_MS = 3_000;

export interface StandbyOptions extends BucketOptions {
  readonly dataDir: string;
  readonly nodeId: number;
  readonly logger: Logger;
  /** Until the primary's is known. */
  readonly leaseMs?: number | undefined;
  /** Stops the standby, which unregisters. */
  readonly signal: AbortSignal;
}

/** Resolves with true once the folder is ready for `openBroker`, and with false if it was stopped first. */
export async function standBy(root: Bucket, options: StandbyOptions): Promise<boolean> {
  const bucket = within(root, nodePrefix(options.nodeId));
  const { id, copy } = await openStandbyFolder(options.dataDir, bucket);
  const standby = new Standby(id, bucket, new Follower(bucket, copy, options.logger), options);
  // A download that hangs must not hold up a stop.
  options.signal.addEventListener("abort", () =>
    setTimeout(() => root.close(), 2 * STOP_PATIENCE_MS).unref(),
  );
  try {
    await standby.run();
    return true;
  } catch (error) {
    await standby.unregister();
    if (options.signal.aborted) return false;
    throw error;
  } finally {
    root.close();
    await standby.idle;
    await copy.close();
  }
}

class Standby {
  /** Settles when nothing writes to the folder any more. */
  idle: Promise<unknown> = Promise.resolve();
  private readonly ledger: Ledger;
  private readonly silence = new Silence();
  private readonly runId = randomUUID();
  private beatAt = Number.NEGATIVE_INFINITY;
  private isAcknowledged = false;
  private isFailing = false;

  constructor(
    private readonly id: string,
    private readonly bucket: Bucket,
    private readonly follower: Follower,
    private readonly options: StandbyOptions,
  ) {
    this.ledger = new Ledger(bucket);
    this.ledger.leaseMs = options.leaseMs ?? DEFAULT_LEASE_MS;
  }

  async run(): Promise<void> {
    const { signal } = this.options;
    await this.persistently(signal, async () => {
      await requireConditionalWrites(this.bucket, signal);
      // One that was given before this start is stale.
      await this.ledger.withdrawOrders([this.id]);
      return true;
    });
    for (;;) {
      const entry = await this.followUntilDue();
      if (await this.persistently(signal, () => this.takeOver(entry))) return;
      this.options.logger.warn({}, "Another broker has taken over first, and the standby follows that");
    }
  }

  async unregister(): Promise<void> {
    const done = this.ledger.unregister(this.id).then(
      () => true,
      () => false,
    );
    if ((await waitAtMost(STOP_PATIENCE_MS, done)) || !Number.isFinite(this.beatAt)) return;
    const remedy = `braidmq forget-standby ${this.id}`;
    this.options.logger.warn(
      { remedy },
      "The standby could not unregister, so the primary stays bound to it",
    );
  }

  private get pollMs(): number {
    return this.ledger.leaseMs / POLLS_PER_LEASE;
  }

  /** Resolves with the entry with which this standby has taken the lease. */
  private async followUntilDue(): Promise<LeaseEntry> {
    const phase = new AbortController();
    const signal = AbortSignal.any([phase.signal, this.options.signal]);
    const following = this.follower.run(() => this.pollMs, signal).catch((error) => phase.abort(error));
    this.idle = following;
    const entry = await this.persistently(signal, () => this.watch()).finally(() => phase.abort());
    await following;
    return entry;
  }

  /** One look. Resolves with the pause before the next, or with the entry that took the lease. */
  private async watch(): Promise<LeaseEntry | number> {
    const { id, ledger, silence } = this;
    const view = await ledger.look();
    if (view.isClustered) {
      throw new BrokerError(
        "CANNOT_START",
        `${this.bucket.url} mirrors a node of a cluster, which has no standby`,
      );
    }
    const entry = await ledger.entry(view.newest);
    if (entry?.run === this.runId) return entry;
    if (entry && entry.state !== "taking") ledger.leaseMs = entry.leaseMs;
    if (!this.follower.held) return this.pollMs;
    await this.beat();

    const isAcknowledged = entry?.standbys.includes(id) ?? false;
    if (isAcknowledged && !this.isAcknowledged)
      this.options.logger.info({ standby: id }, "The primary knows of this standby, which can now take over");
    this.isAcknowledged = isAcknowledged;
    const isOrdered = view.orders.includes(id);
    // It was handed the lease, or an earlier start of it died as it took over.
    if (entry?.successor !== id && !(entry?.holder === id && entry.state === "taking")) {
      if (!isAcknowledged && !isOrdered) silence.reset();
      const pauseMs = silence.note(view.newest, entry?.leaseMs ?? ledger.leaseMs);
      if (pauseMs > 0) return Math.min(pauseMs, this.pollMs);
    }
    // Taking the lease ends the primary for good, so it is not for one that could not serve.
    if (!this.follower.isCaughtUp) return this.pollMs;
    return (await this.takeLease(view, entry)) ?? this.pollMs;
  }

  /** It also shows that the bucket takes writes, without which the primary's silence would prove nothing. */
  private async beat(): Promise<void> {
    const { follower, ledger } = this;
    const startedAt = performance.now();
    if (startedAt - this.beatAt < ledger.leaseMs / BEATS_PER_LEASE) return;
    await ledger.register(this.id, {
      host: hostname(),
      beat: randomUUID(),
      manifest: follower.held?.head.number ?? 0,
      missingBytes: follower.copy.missingBytes,
      failure: follower.failure,
    });
    this.beatAt = startedAt;
  }

  private async takeLease(view: View, before: LeaseEntry | undefined): Promise<LeaseEntry | undefined> {
    const { id, ledger } = this;
    const entry: LeaseEntry = {
      state: "taking",
      holder: id,
      run: this.runId,
      leaseMs: TAKEOVER_LEASES * ledger.leaseMs,
      standbys: view.members.filter((each) => each !== id),
      lastManifest: before?.lastManifest,
    };
    return (await ledger.append(view.newest, entry)) && entry;
  }

  /** One try. Resolves with false if the lease has gone to another in the meantime. */
  private async takeOver({ lastManifest }: LeaseEntry): Promise<boolean | number> {
    const { id, ledger, follower } = this;
    const { url, endpoint, nodeId, signal, logger } = this.options;
    await follower.catchUp();
    // After the cut was read: whoever takes the lease from here on also takes a later manifest than that.
    const view = await ledger.look();
    if ((await ledger.entry(view.newest))?.run !== this.runId) return false;
    const head = follower.held?.head;
    if (!head) throw new Error("The mirror holds no whole copy of the node");
    if (head.owner !== id) {
      await follower.claim(id, signal);
      return 0;
    }
    // Or the next primary would obey them.
    await ledger.withdrawOrders(view.orders);
    const isComplete = lastManifest === head.number - 1;
    await follower.copy.finish({ url, endpoint, nodeId, owner: id }, head.number, isComplete);
    const fields = { standby: id, manifest: head.number, mayLackTail: !isComplete && !head.sync };
    logger.warn(fields, "The standby takes over");
    return true;
  }

  /** Repeats `step` while it fails or asks for a pause. Rejects when `signal` aborts, or no retry can help. */
  private async persistently<Result extends object | boolean>(
    signal: AbortSignal,
    step: () => Promise<Result | number>,
  ): Promise<Result> {
    const { logger } = this.options;
    for (;;) {
      signal.throwIfAborted();
      let outcome: Result | number;
      try {
        outcome = await step();
        this.isFailing = false;
      } catch (error) {
        if (hasCode(error, "CANNOT_START") || signal.aborted) throw error;
        if (!this.isFailing)
          logger.warn({ error: messageOf(error) }, "The standby cannot use the mirror, and tries again");
        this.isFailing = true;
        this.silence.onLookFailed();
        outcome = this.pollMs;
      }
      if (typeof outcome !== "number") return outcome;
      await sleep(outcome, undefined, { signal }).catch(() => {});
    }
  }
}

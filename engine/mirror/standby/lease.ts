/**
 * The primary's side. It is bound from before it first names a standby in the ledger until it has written that there
 * is none. While bound it acknowledges only within `leaseMs` of the start of a write that became the newest entry,
 * and nobody else writes the next entry before that time has passed on their own clock.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import { waitAtMost } from "../../common/patience";
import type { StorageContext } from "../../storage/files/context";
import type { Bucket } from "../bucket/types";
import type { FolderRecord } from "../folder-record";
import { manifestNumbers, readNewestWholeCut } from "../read/manifests";
import type { MirrorOptions } from "../types";
import { Fenced } from "../write/manifest-log";
import { FOREVER, momentIn, THE_PAST, TimedGate } from "./ack-gate";
import { howToUnbind, isBound, removeBond, saveBond } from "./bond";
import { DEFAULT_LEASE_MS, type LeaseEntry, Ledger, type View } from "./ledger";
import { Roster } from "./roster";
import { Silence } from "./silence";

const RENEWALS_PER_LEASE = 4;
const RETRIES_PER_LEASE = 16;
const STOP_PATIENCE_MS = 3_000;
/** In leases: a start that ends sooner, by a crash or by a stop, has not lasted. */
const LASTING = { crashed: 8, stopped: 1 };
/** After so many in a row the next start lets the lease run out, or its renewals would keep the standby waiting. */
const MAX_SHORT_RUNS = 3;
/** In leases: time for a standby to see that, and to take it. */
const YIELD_LEASES = 2;

export interface LeaseHost extends Pick<MirrorOptions, "leaseMs" | "onFenced" | "onHandOver"> {
  /** Until then nothing shows that the mirror is this folder's. */
  isClaimed(): boolean;
  /** Throws `Fenced` if the mirror is not this folder's, or no longer. */
  checkMirror(): Promise<unknown>;
  /** The last round of a stop can be expected to leave nothing behind. */
  isCaughtUp(): boolean;
}

export class Lease {
  readonly gate = new TimedGate();
  readonly roster: Roster;
  private readonly ledger: Ledger;
  private readonly leaseMs: number;
  private readonly run = randomUUID();
  private readonly silence = new Silence();
  private readonly stopping = new AbortController();
  private isBound: boolean;
  private startedAt = performance.now();
  private shortRuns = 1;
  /** The newest entry that this start has written or accepted. A later one by another writer ends it. */
  private accepted: number | undefined;
  /** The entry whose lease this start is waiting out. */
  private awaited: number | undefined;
  /** From the last renewal, which spares the next one a look. */
  private view: View | undefined;
  private successor: string | undefined;
  private keptWaiting: string | undefined;
  private hasWarned = false;
  private isKept = false;
  private running: Promise<void> = Promise.resolve();
  private chores: Promise<void> | undefined;

  /** `bucket` is the node's prefix. */
  constructor(
    private readonly context: StorageContext,
    private readonly bucket: Bucket,
    private readonly record: FolderRecord,
    private readonly host: LeaseHost,
  ) {
    this.leaseMs = host.leaseMs ?? DEFAULT_LEASE_MS;
    this.ledger = new Ledger(bucket);
    this.ledger.leaseMs = this.leaseMs;
    this.roster = new Roster(this.ledger, context.logger, context.now);
    this.isBound = isBound(context.dataDir);
    if (this.isBound || record.restored) this.gate.openUntil(THE_PAST);
  }

  /** Before the mirror is claimed. A folder that is bound, or new to the mirror, waits for the lease. Throws `Fenced`. */
  async acquire(): Promise<void> {
    const mustWait = !this.gate.isOpen;
    while (!this.gate.isOpen) {
      const pauseMs = await this.attempt();
      if (!this.gate.isOpen) await sleep(pauseMs);
    }
    if (mustWait) this.keep();
  }

  /** Renews the lease from now on, or looks for a standby. */
  keep(): void {
    if (this.isKept) return;
    this.isKept = true;
    this.running = this.renewForever().catch((error) => {
      if (!this.stopping.signal.aborted) this.host.onFenced(messageOf(error));
    });
  }

  /** The node acknowledges nothing more, and leaves the ledger alone. */
  abandon(): void {
    this.stopping.abort();
    this.gate.shut(
      new BrokerError("OUTCOME_UNKNOWN", "The node no longer holds its lease. The write may be lost"),
    );
  }

  /** After the last acknowledgement. `lastManifest` is given if it holds them all. */
  async release(lastManifest: number | undefined): Promise<void> {
    if (!this.isBound || this.stopping.signal.aborted) return this.stopping.abort();
    this.abandon();
    const sayStopped = async (): Promise<void> => {
      await this.running;
      const view = await this.ledger.look();
      if ((await this.ledger.entry(view.newest))?.run !== this.run) return;
      const { successor } = this;
      await this.ledger.append(view.newest, {
        ...this.entryFor(view),
        state: "stopped",
        shortRuns: this.shortRunsBelow(LASTING.stopped),
        successor,
        lastManifest,
      });
    };
    // If it fails, the lease runs out as after a crash.
    await waitAtMost(STOP_PATIENCE_MS, sayStopped()).catch(() => {});
  }

  private async renewForever(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const mayAsk = this.gate.isLimited || this.host.isClaimed();
      const pauseMs = mayAsk ? await this.attempt() : this.leaseMs / RETRIES_PER_LEASE;
      await sleep(pauseMs, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  /** Resolves with the pause before the next step. */
  private async attempt(): Promise<number> {
    const { logger, dataDir } = this.context;
    try {
      const pauseMs = await this.step();
      if (this.hasWarned && this.gate.isOpen) {
        logger.info({}, "The node holds its lease again, and acknowledges writes");
        this.hasWarned = false;
      }
      return pauseMs;
    } catch (error) {
      if (hasCode(error, "CANNOT_START")) throw error;
      this.silence.onLookFailed();
      if (!this.gate.isOpen && !this.hasWarned && !this.stopping.signal.aborted) {
        const remedy = this.isBound ? howToUnbind(dataDir) : undefined;
        const message = "The node cannot renew its lease, and acknowledges nothing until it can";
        logger.error({ error: messageOf(error), remedy }, message);
        this.hasWarned = true;
      }
      return this.leaseMs / (this.gate.isLimited ? RETRIES_PER_LEASE : 2);
    }
  }

  private async step(): Promise<number> {
    const { ledger, leaseMs, gate } = this;
    const known = this.view;
    this.view = undefined;
    const view = known ?? (await ledger.look());
    const newest = await ledger.entry(view.newest);
    const waitMs = await this.accept(view.newest, newest);
    if (waitMs > 0) return waitMs;

    const entry = this.entryFor(view);
    if (entry.state === "free" && !this.isBound && (newest?.state ?? "free") === "free") {
      this.accepted = view.newest;
      gate.openUntil(FOREVER);
      this.doChores(view);
      return leaseMs / 2;
    }
    if (entry.state === "held" && !this.isBound) {
      // An idle node does not notice that a restored one has taken its mirror, and would now drive that out.
      await this.host.checkMirror();
      await saveBond(this.context);
      this.isBound = true;
      // The write may land and its answer be lost.
      if (!gate.isLimited) gate.openUntil(momentIn(leaseMs));
    }
    this.stopping.signal.throwIfAborted();
    const startedAt = performance.now();
    const expiry = momentIn(leaseMs);
    const after = await ledger.append(view.newest, entry);
    if (!after) return leaseMs / RETRIES_PER_LEASE;
    this.accepted = after.newest;
    if (entry.state === "held") {
      this.view = after;
      gate.openUntil(expiry);
    } else {
      await removeBond(this.context);
      this.isBound = false;
      gate.openUntil(FOREVER);
    }
    this.doChores(after);
    return Math.max(0, startedAt + leaseMs / RENEWALS_PER_LEASE - performance.now());
  }

  /** Resolves with 0 if this node may write the next entry, or else with the pause before it looks again. */
  private async accept(number: number, entry: LeaseEntry | undefined): Promise<number> {
    if (!entry || entry.run === this.run || number === this.accepted) return 0;
    if (this.accepted !== undefined) throw this.replaced();
    const isOwn = entry.holder === this.record.owner && entry.successor === undefined;
    const wasRenewed = entry.state === "held" && number !== (this.awaited ?? number);
    if (!isOwn && (wasRenewed || !(await this.ownsMirror()))) throw this.replaced();
    // A damaged folder that is started again and again must not keep the standby waiting.
    if (!this.host.isClaimed()) await this.host.checkMirror();
    if (entry.state === "free") return 0;
    // A standby that died as it took over, or the node that this folder was restored from.
    if (!isOwn) return this.waitOut(number, entry.leaseMs, "Waiting for another broker's lease to run out");
    const { shortRuns = 0 } = entry;
    // With its bond deleted, the node was told that no standby runs.
    if (shortRuns >= MAX_SHORT_RUNS && this.isBound) {
      const message = "The node's last starts did not last, so it gives a standby the time to take over";
      return this.waitOut(number, YIELD_LEASES * entry.leaseMs, message);
    }
    this.shortRuns = shortRuns + 1;
    return 0;
  }

  private waitOut(number: number, leaseMs: number, message: string): number {
    this.gate.openUntil(THE_PAST);
    if (this.awaited === undefined) this.context.logger.info({ leaseMs }, message);
    this.awaited = number;
    this.startedAt = performance.now();
    return Math.min(this.silence.note(number, leaseMs), this.leaseMs / RENEWALS_PER_LEASE);
  }

  private shortRunsBelow(leases: number): number | undefined {
    return performance.now() - this.startedAt < leases * this.leaseMs ? this.shortRuns : undefined;
  }

  private async ownsMirror(): Promise<boolean> {
    const numbers = await manifestNumbers(this.bucket);
    if (this.record.restored?.newest === numbers.at(-1)) return true;
    return (await readNewestWholeCut(this.bucket, numbers))?.head.owner === this.record.owner;
  }

  private entryFor({ members }: View): LeaseEntry {
    const { owner: holder } = this.record;
    const standbys = members.filter((id) => id !== holder);
    return {
      state: standbys.length > 0 ? "held" : "free",
      holder,
      run: this.run,
      leaseMs: this.leaseMs,
      standbys,
      shortRuns: this.shortRunsBelow(LASTING.crashed),
    };
  }

  /** Beside the renewals, which they must not delay. One that fails is done again next time. */
  private doChores(view: View): void {
    const { ledger, roster, record } = this;
    const work = async (): Promise<void> => {
      const { standbys } = this.entryFor(view);
      await roster.refresh(standbys);
      const able = standbys.filter((id) => roster.canSucceed(id));
      const ordered = able.find((id) => view.orders.includes(id));
      if (able[0] && this.context.health.failures.length > 0)
        this.handOver(ordered ?? able[0], "A write to the disk failed");
      else if (ordered && this.host.isCaughtUp()) this.handOver(ordered, "A standby was promoted");
      else if (ordered && ordered !== this.keptWaiting)
        this.context.logger.warn({ standby: ordered }, "A promotion waits until the mirror has caught up");
      this.keptWaiting = ordered;
      if (view.members.includes(record.owner)) await ledger.unregister(record.owner);
      if (view.isClustered) await ledger.markClustered(false);
      await ledger.trim(view);
    };
    this.chores ??= work()
      .catch((error) => this.context.logger.debug({ error: messageOf(error) }, "The standbys cannot be read"))
      .finally(() => {
        this.chores = undefined;
      });
  }

  private handOver(standby: string, cause: string): void {
    if (this.successor || !this.host.onHandOver || this.stopping.signal.aborted) return;
    this.successor = standby;
    this.host.onHandOver(`${cause}, so this node hands over to ${standby}`);
  }

  private replaced(): Fenced {
    return new Fenced(
      `Another broker has taken this node's place at ${this.bucket.url}, so it must not go on. To make this machine a standby, serve an empty folder with --standby`,
    );
  }
}

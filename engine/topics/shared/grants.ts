import type { Cluster } from "../../cluster/types";
import { BrokerError } from "../../common/errors";
import { OffsetWaiters } from "./offset-waiters";
import { compareSerials, LEASE_MS, PATIENCE_MS, type Poll, RENEWAL_MS } from "./protocol";

/** For clocks that run at slightly different rates. */
const MARGIN_MS = 50;

interface Holder {
  poll: Poll;
  /** By this node's clock. */
  leaseEndsAt: number;
  /** Where the log ended at its last answer. One that does not keep up gets no lease, so it delays no write. */
  dueOffset: number | undefined;
}

/** The leases on a shared table, as one leader knows them in one term. */
export class Grants {
  private readonly holders = new Map<number, Holder>();
  private readonly waiters = new OffsetWaiters();
  /** Until then, a node that has not polled may have a lease from before this term. */
  private readonly inheritedUntil = performance.now() + LEASE_MS;
  private provedAt = Number.NEGATIVE_INFINITY;
  private proving: Promise<boolean> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly groupId: number,
    readonly term: string,
  ) {}

  /** Returns whether the node has a lease to wait on. */
  onPoll(poll: Poll): boolean {
    const known = this.holders.get(poll.nodeId);
    if (known && compareSerials(poll, known.poll) < 0) return false;
    const leaseEndsAt = poll.leaseLeftMs > 0 ? performance.now() + poll.leaseLeftMs : 0;
    this.holders.set(poll.nodeId, { poll, leaseEndsAt, dueOffset: known?.dueOffset });
    this.review();
    return poll.leaseLeftMs > LEASE_MS / 2;
  }

  /** Renews the proof that this node leads, if that is due. Resolves with false if it fails: leases then run out. */
  prove(): Promise<boolean> | undefined {
    const now = performance.now();
    if (now - this.provedAt < RENEWAL_MS) return undefined;
    this.proving ??= this.cluster
      .confirmLeader(this.groupId)
      .then(
        () => {
          this.provedAt = now;
          return true;
        },
        () => false,
      )
      .finally(() => {
        this.proving = undefined;
      });
    return this.proving;
  }

  /** Call it in the turn that read `endOffset` and checked the term. Returns when the lease ends, or 0. */
  grant(poll: Poll, endOffset: number): number {
    const holder = this.holders.get(poll.nodeId);
    if (holder?.poll !== poll || poll.offset === undefined) return 0;
    const keepsUp = poll.offset >= (holder.dueOffset ?? endOffset);
    holder.dueOffset = endOffset;
    if (!keepsUp) return 0;
    holder.leaseEndsAt = Math.max(holder.leaseEndsAt, this.provedAt + LEASE_MS);
    return Math.max(0, this.provedAt + LEASE_MS - MARGIN_MS);
  }

  /** Resolves when no node that lacks a record below the committed `offset` can count itself current. */
  async whenSpread(offset: number): Promise<void> {
    const spread = this.waiters.wait(offset, PATIENCE_MS);
    this.review();
    if (!(await spread)) throw new BrokerError("LEADER_NOT_READY", "A node is slow to apply a change");
  }

  close(error: Error): void {
    clearTimeout(this.timer);
    this.waiters.failAll(error);
  }

  private review(): void {
    if (this.waiters.isEmpty) return;
    const now = performance.now();
    let offset = Number.POSITIVE_INFINITY;
    let nextEnd = Number.POSITIVE_INFINITY;
    for (const nodeId of new Set([...this.cluster.nodes.keys(), ...this.holders.keys()])) {
      const holder = this.holders.get(nodeId);
      const endsAt = holder?.leaseEndsAt ?? this.inheritedUntil;
      if (endsAt <= now) continue;
      offset = Math.min(offset, holder?.poll.offset ?? 0);
      nextEnd = Math.min(nextEnd, endsAt);
    }
    this.waiters.onReached(offset);
    clearTimeout(this.timer);
    if (!this.waiters.isEmpty) this.timer = setTimeout(() => this.review(), nextEnd - now + 1);
  }
}

/**
 * The leader's end of one session. Changes go to the follower as they are made, but for the partitions in
 * which it is behind: those are read back from the log. Once none is, each mark tells it a sequence.
 */

import { giveBack } from "../../common/buffer-pool";
import { messageOf } from "../../common/errors";
import { forEachConcurrently } from "../../common/serial";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { CATALOG_GROUP } from "../group-ids";
import { CatchUp, type CatchUpHost } from "./catch-up";
import { type GroupContext, nextTurn, Superseded } from "./context";
import type { FollowerLink, SharedAppends } from "./follower-link";
import type { Leader } from "./leader";
import { findDivergence } from "./log-match";
import type { Ack, Append, Change, Divergence, FollowerMessage, Mark, PartitionKey, Tip } from "./messages";
import type { Replica, ReplicaStore } from "./store";

const READS_AT_ONCE = 16;
const PARTITIONS_PER_TURN = 512;
const VERIFY_BYTES = 1024 * 1024;
/** What a change costs in flight, besides its batch. */
const CHANGE_BYTES = 128;

export class Feed implements CatchUpHost {
  readonly store: ReplicaStore;
  readonly behind = new Map<number, CatchUp>();
  ended = false;
  sentBytes = 0;
  heldBytes = 0;
  private started = false;
  private copying = false;
  private marked: Mark;

  constructor(
    private readonly context: GroupContext,
    readonly leader: Leader,
    readonly link: FollowerLink,
    readonly session: number,
    suspects: Iterable<Replica>,
  ) {
    this.store = context.store;
    this.marked = [session, -1, -1, 0];
    for (const replica of suspects) this.behind.set(replica.id, new CatchUp(this, replica, 0));
  }

  /** Other followers hear of commits with the next change or tick, but every node serves from the catalog. */
  get wantsCommitsAtOnce(): boolean {
    return this.leader.groupId === CATALOG_GROUP;
  }

  get isMarkStale(): boolean {
    return this.started && this.marked[2] !== this.leader.committed;
  }

  onAppend(replica: Replica, append: Append, shared?: SharedAppends): void {
    if (!this.isLive(replica)) this.fallBehind(replica, append.baseOffset).onAppend(append);
    else if (shared) this.share(append, shared);
    else this.send(append);
  }

  /** `endBefore` is where the partition ended before the change. */
  onChange(replica: Replica, change: Change, endBefore: number): void {
    if (this.isLive(replica)) this.send(change);
    else this.fallBehind(replica, endBefore);
  }

  onMessage(message: FollowerMessage): void {
    if (message.type === "compare") this.orEnd(this.compare(message.tips, message.catalogOffset));
    else if (message.type === "verify") this.orEnd(this.verify(message, message.offset));
    else if (message.type === "start") {
      this.started = true;
      this.send({
        type: "ceiling",
        session: this.session,
        offset: this.store.ceilingOf(this.leader.groupId),
      });
      this.startCopying();
    }
  }

  onAck([, received, held, heldBytes, version]: Ack): void {
    this.heldBytes = heldBytes;
    this.leader.onAck(this.link.peer, received, held, version);
  }

  send(change: Change): void {
    if (this.ended || !this.started) return;
    const bytes = CHANGE_BYTES + (change.type === "append" ? change.batch.length : 0);
    this.sentBytes += bytes;
    // First, so that the mark leaves in the same write.
    this.link.noteSent(this, bytes);
    this.link.send(change);
  }

  withRoom<Result>(copy: () => Promise<Result>, isCold = false): Promise<Result> {
    return this.link.withRoomFor(this, isCold, () =>
      this.ended ? Promise.reject(new Superseded()) : copy(),
    );
  }

  /** Nothing if the follower knows it all already. */
  takeMark(): Mark | undefined {
    if (!this.started || this.ended) return undefined;
    const isLevel = this.behind.size === 0;
    const mark: Mark = [
      this.session,
      isLevel ? this.leader.sequence : -1,
      this.leader.committed,
      this.sentBytes,
    ];
    if (mark.every((value, at) => value === this.marked[at])) return undefined;
    this.marked = mark;
    return mark;
  }

  /** With a reason, the follower is told. */
  end(reason?: string): void {
    if (this.ended) return;
    this.ended = true;
    this.link.forget(this, reason);
    this.leader.onFeedEnded(this);
  }

  /** The batch crosses the link once, and counts for the session that comes first. */
  private share(append: Append, shared: SharedAppends): void {
    const appends = shared.get(this.link);
    const bytes = CHANGE_BYTES + (appends ? 0 : append.batch.length);
    this.sentBytes += bytes;
    this.link.noteSent(this, bytes);
    if (appends) appends.push(append);
    else shared.set(this.link, [append]);
  }

  private isLive({ id }: Replica): boolean {
    return this.started && !this.link.isOverfull && (this.behind.size === 0 || !this.behind.has(id));
  }

  private fallBehind(replica: Replica, from: number): CatchUp {
    let catchUp = this.behind.get(replica.id);
    if (!catchUp) {
      catchUp = new CatchUp(this, replica, from);
      this.behind.set(replica.id, catchUp);
      // Later, since the change that brought this about is still being made.
      queueMicrotask(() => this.startCopying());
    }
    return catchUp;
  }

  private startCopying(): void {
    if (!this.started || this.copying || this.ended) return;
    this.copying = true;
    this.orEnd(this.copyAll());
  }

  private async copyAll(): Promise<void> {
    let count = 0;
    while (this.behind.size > 0) {
      await forEachConcurrently([...this.behind.values()], READS_AT_ONCE, async (catchUp) => {
        const { replica } = catchUp;
        const onLevel = (): void => void this.behind.delete(replica.id);
        if (++count % PARTITIONS_PER_TURN < READS_AT_ONCE) await nextTurn(this.context);
        if (this.ended) throw new Superseded();
        await catchUp
          .run(() => this.belongs(replica), onLevel)
          .catch((error) => {
            if (this.belongs(replica)) throw error;
            onLevel();
          });
      });
    }
    this.copying = false;
    this.link.markSoon(this);
  }

  private async compare(tips: readonly Tip[], catalogOffset: number): Promise<void> {
    const { store, leader, session } = this;
    if (tips.some((tip) => !store.find(tip))) await store.whenCatalogReaches(catalogOffset);
    const diverged: Divergence[] = [];
    await forEachConcurrently(tips, READS_AT_ONCE, async (tip) => {
      const replica = store.find(tip);
      if (!replica || !this.belongs(replica) || this.ended) return;
      if (tip.lastEpoch > leader.epoch) {
        throw new Error(
          `It holds epoch ${tip.lastEpoch}, above the leader's. Was etcd restored from a backup?`,
        );
      }
      const divergence = await this.context.lookups.run(() => findDivergence(replica, tip));
      if (divergence) diverged.push(divergence);
      else this.behind.set(replica.id, new CatchUp(this, replica, tip));
    });
    if (!this.ended) this.link.send({ type: "compared", session, diverged });
  }

  /** A follower may cut damage out of its log only if no election can choose it, and the leader's is whole. */
  private async verify(key: PartitionKey, from: number): Promise<void> {
    const replica = this.store.find(key);
    const isWhole = await readThrough(replica?.spans ?? [], from, this).then(
      () => true,
      () => false,
    );
    const readable = isWhole && replica !== undefined && !this.leader.isr.isTrusted(this.link.peer.nodeId);
    if (!this.ended) this.link.send({ type: "verified", session: this.session, readable });
  }

  private belongs(replica: Replica): boolean {
    return !replica.isDeleted && replica.groupId === this.leader.groupId;
  }

  private orEnd(task: Promise<void>): void {
    task.catch((error) => this.end(messageOf(error)));
  }
}

async function readThrough(spans: Replica["spans"], from: number, feed: Feed): Promise<void> {
  for (const { log, endOffset } of spans) {
    for (let offset = from; offset < endOffset && !feed.ended; ) {
      const run = await log.read(offset, VERIFY_BYTES, endOffset);
      const last = [...batchesIn(run)].at(-1);
      offset = last ? endOffsetOf(last) : endOffset;
      giveBack(run);
    }
  }
}

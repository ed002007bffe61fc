/** A node's lead of one group in one epoch: it numbers the changes, feeds them to followers and commits them. */
import { BrokerError } from "../../common/errors";
import { isMarker } from "../../records/batch-header";
import type { Stamp } from "../../storage/types";
import {
  type AckGate,
  type CommitObserver,
  CommitStream,
  isHeld,
  type PendingCommit,
  type Write,
} from "../commit-stream";
import { type GroupState, holdersOf, minIsrOf } from "../group-state";
import type { PeerIdentity } from "../peers";
import type { GroupContext } from "./context";
import { Feed } from "./feed";
import type { FollowerLink, FollowRequest, SharedAppends } from "./follower-link";
import { Isr } from "./isr";
import type { Lineage } from "./lineage";
import type { Append, Change } from "./messages";
import type { Replica } from "./store";
import { Succession } from "./succession";

/** A follower that stalls commits is dropped well before this, unless the coordinator is down too. */
const STALL_LAGS = 1.5;

type PartitionChange = Extract<Change, { type: "dropHead" | "advance" | "producers" }>;
type Unaddressed<Each> = Each extends unknown
  ? Omit<Each, "session" | "topicId" | "index" | "catalogOffset">
  : never;

export class Leader implements CommitObserver {
  readonly groupId: number;
  readonly epoch: number;
  /** Of the newest change. */
  sequence = 0;
  /** Disk batches and all other changes. */
  readonly durable = new CommitStream(this);
  /** `memory` batches, which never wait behind a disk. */
  readonly volatile = new CommitStream(this);
  readonly isr: Isr;
  readonly succession: Succession;
  feeds: readonly Feed[] = [];
  /** Why it takes no writes now. */
  refusal: BrokerError | undefined;
  /** All that it inherited is committed, so its high watermarks are at least its predecessor's. */
  isEstablished = false;
  /** A follower knows of a later epoch. */
  isDeposed = false;
  private stopped = false;
  /** Of the first change that its own disk failed. Followers may hold it, and must not take it for committed. */
  private failedSequence = Number.POSITIVE_INFINITY;
  private stalledOn: PendingCommit | undefined;
  private stalledTicks = 0;

  constructor(
    private readonly context: GroupContext,
    private readonly lineage: Lineage,
    state: GroupState,
  ) {
    this.groupId = state.id;
    this.epoch = state.leaderEpoch;
    this.isr = new Isr(state, context.maxLagTicks, context.coordinator.nodes);
    this.succession = new Succession(context, this);
    // First, since what it inherits may lie in spans that its catalog has yet to sync.
    if (context.shared) this.holdBack(context.store.catalogWrite);
    else this.isEstablished = lineage.knowsCommitted = true;
    for (const partition of lineage.takeChanged(state.id)) {
      const { progress, endOffset } = partition;
      // A failure reaches the stream through `progress`.
      progress.sync().catch(() => {});
      const write = { progress, ticket: progress.appended, needsSync: true };
      this.durable.add(this.unattended({ ...write, sequence: 0, partition, endOffset }));
    }
    this.refresh();
  }

  /** Every change up to it is committed. */
  get committed(): number {
    const next = Math.min(this.sequence + 1, this.failedSequence);
    return Math.min(next, this.durable.oldest?.sequence ?? next, this.volatile.oldest?.sequence ?? next) - 1;
  }

  get ackGate(): AckGate | undefined {
    return this.context.ackGate;
  }

  /** Another replica may lead by now, and neither it nor the coordinator can say so. Reads could be stale. */
  get isCutOff(): boolean {
    if (this.context.shared?.reachable ?? true) return false;
    const { leader, isr, eligible } = this.isr.state;
    const isHeard = (node: number): boolean => this.feeds.some(({ link }) => link.peer.nodeId === node);
    return [...isr, ...eligible].some((node) => node !== leader && !isHeard(node));
  }

  get isQuiet(): boolean {
    return !this.durable.oldest && !this.volatile.oldest;
  }

  nextStamp(): Stamp {
    return { group: this.groupId, epoch: this.epoch, sequence: ++this.sequence };
  }

  /** Call it right after the local append. With `shared`, the caller must send what is gathered there. */
  replicate(
    replica: Replica,
    batch: Buffer,
    baseOffset: number,
    sequence: number,
    shared?: SharedAppends,
  ): void {
    for (const feed of this.feeds) {
      const append: Append = {
        type: "append",
        session: feed.session,
        topicId: replica.topicId,
        index: replica.index,
        catalogOffset: this.context.store.catalogOffset,
        engine: replica.activeEngine,
        flush: isMarker(batch) ? "always" : replica.flush,
        sequence,
        baseOffset,
        epoch: this.epoch,
        appendedAt: this.context.now(),
        refill: false,
        batch,
      };
      feed.onAppend(replica, append, shared);
    }
  }

  /** For a change that was just made to the local copy, and has left its end where it was. */
  replicateChange(replica: Replica, change: Unaddressed<PartitionChange>): Promise<void> {
    const { topicId, index, endOffset } = replica;
    const { catalogOffset, catalogWrite } = this.context.store;
    this.sequence++;
    for (const feed of this.feeds) {
      feed.onChange(replica, { ...change, session: feed.session, topicId, index, catalogOffset }, endOffset);
    }
    return this.whenCommitted(catalogWrite, replica);
  }

  raiseCeiling(offset: number): Promise<void> {
    this.context.store.raiseCeiling(this.groupId, offset);
    this.sequence++;
    for (const feed of this.feeds) feed.send({ type: "ceiling", session: feed.session, offset });
    return this.whenCommitted(this.context.store.catalogWrite);
  }

  /** No later disk batch commits before `write` is held. */
  holdBack(write: Write): void {
    this.awaitCommit(write, () => {});
  }

  /** Resolves when the changes so far are committed and `write` is held. */
  whenCommitted(write: Write, partition?: Replica): Promise<void> {
    return new Promise((resolve, reject) => {
      if (!this.stopped) this.awaitCommit(write, (error) => (error ? reject(error) : resolve()), partition);
      if (this.refusal && !this.succession.isPausing) reject(this.refusal);
    });
  }

  update(state: GroupState): void {
    this.isr.update(state);
    for (const feed of this.feeds) {
      if (!this.accepts(feed.link.peer)) feed.end("The node no longer holds the group");
    }
    this.refresh();
    if (state.isr.length < minIsrOf(state))
      this.giveUp("Too few replicas stayed in sync to commit the write");
    this.succession.review();
  }

  tick(): void {
    const isAlone = this.feeds.length === 0 && this.isr.state.isr.length === 1 && !this.isr.proposal;
    if (isAlone && !this.refusal) return;
    this.isr.tick(this.sequence);
    for (const feed of this.feeds) if (feed.isMarkStale) feed.link.markSoon(feed);
    const oldest = this.durable.oldest ?? this.volatile.oldest;
    if (this.isr.state.isr.length < minIsrOf(this.isr.state)) this.stalledOn = undefined;
    this.stalledTicks = oldest && oldest === this.stalledOn ? this.stalledTicks + 1 : 0;
    if (oldest && this.stalledTicks === this.stallLimit) {
      if (!isHeld(oldest)) this.succession.resign("its disk does not keep up");
      this.giveUp("The replicas did not confirm the write in time");
    }
    this.stalledOn = this.durable.oldest ?? this.volatile.oldest;
    this.succession.tick();
    this.refresh();
  }

  accepts({ nodeId }: PeerIdentity): boolean {
    return !this.isDeposed && holdersOf(this.isr.state).includes(nodeId);
  }

  openFeed(link: FollowerLink, request: FollowRequest): Feed {
    this.feeds.find((feed) => feed.link.peer.nodeId === link.peer.nodeId)?.end("A newer session began");
    this.noteProgress();
    const agrees = this.lineage.agreesBeyondChanges(request);
    const suspects = agrees
      ? [...this.uncommittedPartitions().values()]
      : [...this.context.store.partitionsOf(this.groupId)].filter(({ endOffset }) => endOffset > 0);
    const feed = new Feed(this.context, this, link, request.session, suspects);
    this.feeds = [...this.feeds, feed];
    const partitions = agrees ? suspects.map(({ topicId, index }) => ({ topicId, index })) : undefined;
    link.send({
      type: "suspects",
      session: request.session,
      catalogOffset: this.context.store.catalogOffset,
      partitions,
    });
    return feed;
  }

  onFeedEnded(feed: Feed): void {
    this.feeds = this.feeds.filter((each) => each !== feed);
    this.isr.onSessionEnded(feed.link.peer);
    if (!this.stopped) this.advance();
  }

  onAck(peer: PeerIdentity, received: number, held: number, version: number): void {
    const isJoining = this.isr.onAck(peer, received, held, version);
    this.advance();
    if (isJoining) this.succession.review();
  }

  onEpochHeard(epoch: number): void {
    if (epoch <= this.epoch || this.isDeposed) return;
    this.isDeposed = true;
    this.refresh();
    this.release(this.lostLead());
    this.context.store.onRoleChanged(this.groupId);
  }

  onCommitted(): void {
    if (!this.isEstablished && this.hasCommittedInheritance) {
      this.isEstablished = true;
      this.lineage.knowsCommitted = true;
      this.context.store.onRoleChanged(this.groupId);
    }
    if (this.feeds.length === 0) return;
    if (this.succession.isPausing && this.isQuiet) this.succession.review();
    for (const feed of this.feeds) if (feed.wantsCommitsAtOnce) feed.link.markSoon(feed);
  }

  onWriteFailed(): void {
    // The write leaves the stream now, and its batch stays in the log. A later role must not count that as held.
    const { partition, sequence = this.sequence + 1 } = this.durable.oldest ?? {};
    if (partition) this.lineage.changed.set(partition.id, partition);
    this.failedSequence = Math.min(this.failedSequence, sequence);
    this.lineage.isSpoilt = true;
    this.succession.resign("a write to its disk failed");
  }

  /** Brings the watermarks and the refusal up to date. */
  refresh(): void {
    if (this.stopped) return;
    this.advance();
    const { state } = this.isr;
    const minIsr = minIsrOf(state);
    if (this.isDeposed) this.refusal = this.lostLead();
    else if (this.succession.isPausing) this.refuse("LEADER_NOT_READY", "The leader is handing over");
    else if (state.isr.length < minIsr) this.refusal = notEnoughReplicas(state.isr.length, minIsr);
    else if (this.stalledTicks < this.stallLimit) this.refusal = undefined;
    else this.refuse("NOT_ENOUGH_REPLICAS", "A replica does not answer, and cannot be dropped without etcd");
  }

  stop(): void {
    this.stopped = true;
    this.refusal = this.lostLead();
    this.succession.stop();
    for (const feed of this.feeds) feed.end("The epoch has ended");
    this.noteProgress();
    for (const [id, replica] of this.uncommittedPartitions()) this.lineage.changed.set(id, replica);
    for (const commit of [...this.durable.takeAll(), ...this.volatile.takeAll()]) commit.settle(this.refusal);
  }

  /** Never, if its disk failed some of that. Its high watermarks might then lie below its predecessor's. */
  private get hasCommittedInheritance(): boolean {
    const firstOpen = Math.min(this.durable.oldest?.sequence ?? 1, this.failedSequence);
    return firstOpen > 0 && this.durable.committed >= 0 && !this.context.store.catalogWrite.progress.failure;
  }

  private get stallLimit(): number {
    return Math.floor(STALL_LAGS * this.context.maxLagTicks) + 1;
  }

  private advance(): void {
    const { received, held } = this.isr.watermarks;
    this.volatile.setReplicated(received);
    this.durable.setReplicated(held);
  }

  private awaitCommit(write: Write, settle: PendingCommit["settle"], partition?: Replica): void {
    const { progress, ticket, needsSync } = write;
    this.durable.add({
      progress,
      ticket,
      needsSync,
      sequence: this.sequence,
      partition,
      endOffset: 0,
      settle,
    });
  }

  private giveUp(reason: string): void {
    if (!this.isQuiet) this.release(new BrokerError("OUTCOME_UNKNOWN", `${reason}. It may still be stored.`));
  }

  /** Answers all who wait. Their changes stay in the log, and become readable if they commit after all. */
  private release(error: BrokerError): void {
    for (const stream of [this.durable, this.volatile]) {
      const waiting = stream.takeAll();
      for (const commit of waiting) stream.add(this.unattended(commit));
      for (const commit of waiting) commit.settle(error);
    }
  }

  private unattended(commit: Omit<PendingCommit, "settle">): PendingCommit {
    const { progress, ticket, needsSync, sequence, partition, endOffset } = commit;
    const settle = (error: BrokerError | undefined): void => {
      const { store } = this.context;
      // The frame that made the partition may be among those that a failed catalog lost.
      if (partition && !error && !store.catalogWrite.progress.failure) store.commit(partition, endOffset);
    };
    return { progress, ticket, needsSync, sequence, partition, endOffset, settle };
  }

  private uncommittedPartitions(): Map<number, Replica> {
    const partitions = new Map<number, Replica>();
    for (const { partition } of [...this.durable.all(), ...this.volatile.all()]) {
      if (partition) partitions.set(partition.id, partition);
    }
    return partitions;
  }

  private noteProgress(): void {
    if (!this.isEstablished) return;
    this.lineage.reached = [this.epoch, this.sequence];
    this.lineage.settled = [this.epoch, Math.max(this.durable.committed, this.volatile.committed)];
  }

  private refuse(code: BrokerError["code"], message: string): void {
    if (this.refusal?.message !== message) this.refusal = new BrokerError(code, message);
  }

  private lostLead(): BrokerError {
    return new BrokerError(
      "NOT_LEADER",
      `Node ${this.context.coordinator.nodeId} no longer leads the partition`,
    );
  }
}

export const notEnoughReplicas = (inSync: number, minIsr: number): BrokerError =>
  new BrokerError("NOT_ENOUGH_REPLICAS", `A write needs ${minIsr} replicas in sync, and there are ${inSync}`);

/** The follower's end of one session. After the handshake it applies the leader's changes, in their order. */
import { messageOf } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import type { GroupState } from "../group-state";
import { type GroupContext, Superseded } from "./context";
import { type Repair, shakeHands } from "./handshake";
import type { LeaderLink } from "./leader-links";
import type { Lineage } from "./lineage";
import type { Ack, Append, Change, FollowerMessage, LeaderMessage, Mark, SharedAppend } from "./messages";
import { type ReceiptObserver, Receipts } from "./receipts";
import { appendTogether } from "./shared-append";
import type { Replica, ReplicaStore } from "./store";

type Answer = Extract<LeaderMessage, { type: "suspects" | "compared" | "verified" }>;

export class Session implements ReceiptObserver {
  readonly number: number;
  /** Resolves once the session has ended and no change of its is under way. */
  readonly finished: Promise<void>;
  /** Why it ended, if by a fault. */
  fault: string | undefined;
  private ended = false;
  private readonly receipts: Receipts;
  /** What came while a change was waiting for the disk or the catalog. The leader's window bounds it. */
  private readonly queue = new Fifo<Change | SharedAppend | Mark>();
  private working: Promise<void> | undefined;
  private answer: ((answer: Answer) => void) | undefined;
  private interrupt: ((error: Superseded) => void) | undefined;
  private finish!: () => void;

  constructor(
    private readonly context: GroupContext,
    private readonly lineage: Lineage,
    readonly state: GroupState,
    private readonly link: LeaderLink,
    repairs: readonly Repair[],
  ) {
    this.number = link.add(this);
    this.receipts = new Receipts(context.store, lineage, state, this);
    this.finished = new Promise((resolve) => {
      this.finish = resolve;
    });
    this.work(this.begin(repairs));
  }

  get ack(): Ack {
    const { received, held, heldBytes } = this.receipts;
    const { version } = this.context.coordinator.stateOf(this.state.id) ?? this.state;
    return [this.number, received, held, heldBytes, version];
  }

  get isInSync(): boolean {
    const { coordinator } = this.context;
    return coordinator.stateOf(this.state.id)?.incarnations[coordinator.nodeId] === coordinator.incarnation;
  }

  get store(): ReplicaStore {
    return this.context.store;
  }

  /** Whatever comes now must wait its turn. */
  get isWorking(): boolean {
    return this.working !== undefined;
  }

  /** Whether the session may still change the partition. */
  takes(replica: Replica): boolean {
    return !this.ended && !replica.isDeleted && replica.groupId === this.state.id;
  }

  ask<Type extends Answer["type"]>(
    _type: Type,
    request: FollowerMessage,
  ): Promise<Extract<Answer, { type: Type }>> {
    return this.unlessEnded(
      new Promise((resolve) => {
        this.answer = resolve as (answer: Answer) => void;
        if (!this.ended) this.link.send(request);
      }),
    );
  }

  onMessage(message: Exclude<LeaderMessage, { type: "marks" | "shared" }>): void {
    const { type } = message;
    if (type === "suspects" || type === "compared" || type === "verified") this.answer?.(message);
    else if (type === "refused") this.end(message.reason);
    else this.take(message);
  }

  /** Its batch must stay valid. */
  takeLater(shared: SharedAppend): void {
    if (this.working) this.queue.push(shared);
    else this.work(this.applyShared(shared));
  }

  /** The partition, if it can take the batch now and right at its end. */
  continuedBy(append: Append): Replica | undefined {
    const replica = this.store.find(append);
    const isNext = replica && this.takes(replica) && replica.endOffset === append.baseOffset;
    return isNext && !this.store.prepareFor(replica, append) ? replica : undefined;
  }

  noteChanged(replica: Replica): void {
    this.receipts.noteChanged(replica);
  }

  noteAppended(replica: Replica, { engine, flush }: Append): void {
    if (engine === "memory") this.receipts.noteMemoryBatch();
    else this.receipts.noteWrite(replica.progress, flush === "always");
  }

  onMark(mark: Mark): void {
    if (this.working) this.queue.push(mark);
    else this.receipts.onMark(mark);
  }

  onAckDue(): void {
    if (!this.ended) this.link.ackSoon(this);
  }

  onWriteFailed(error: Error): void {
    this.end(error.message);
  }

  end(fault?: string): void {
    if (this.ended) return;
    this.ended = true;
    this.fault = fault;
    const { id, leaderEpoch } = this.context.coordinator.stateOf(this.state.id) ?? this.state;
    this.link.send({ type: "leave", session: this.number, group: id, epoch: leaderEpoch });
    this.link.forget(this);
    this.interrupt?.(new Superseded());
    void Promise.resolve(this.working).then(() => {
      this.receipts.close();
      this.finish();
    });
  }

  private async begin(repairs: readonly Repair[]): Promise<void> {
    await shakeHands(this.context, this, this.lineage, repairs);
    if (this.ended) return;
    for (const replica of this.lineage.takeChanged(this.state.id)) {
      // A failure reaches the receipts through `progress`.
      replica.progress.sync().catch(() => {});
      this.receipts.noteChanged(replica);
      this.receipts.noteWrite(replica.progress, true);
    }
    this.link.send({ type: "start", session: this.number });
  }

  private take(change: Change): void {
    const kept = (): Change =>
      change.type === "append" ? { ...change, batch: Buffer.from(change.batch) } : change;
    try {
      if (this.working) this.queue.push(kept());
      else if (!this.applyAtOnce(change)) this.work(this.apply(kept()));
    } catch (error) {
      this.end(messageOf(error));
    }
  }

  private work(first: Promise<void>): void {
    const drain = async (): Promise<void> => {
      try {
        await first;
        for (let next = this.queue.shift(); next && !this.ended; next = this.queue.shift()) {
          if (!("type" in next)) this.receipts.onMark(next);
          else if (next.type === "shared") await this.applyShared(next);
          else if (!this.applyAtOnce(next)) await this.apply(next);
        }
      } catch (error) {
        this.end(messageOf(error));
      }
      this.working = undefined;
    };
    this.working = drain();
  }

  /** Returns false, with nothing done, for a change that has to wait for something. */
  private applyAtOnce(change: Change): boolean {
    const { store } = this.context;
    if (change.type === "ceiling") {
      store.raiseCeiling(this.state.id, change.offset);
      return true;
    }
    const replica = store.find(change);
    if (!replica) return store.hasCatalog(change.catalogOffset);
    if (!this.takes(replica)) return true;
    if (change.type === "append" && !store.prepareFor(replica, change)) {
      this.append(replica, change);
    } else if (change.type === "dropHead" && !change.isAwaited && change.offset <= replica.endOffset) {
      // It may have to wait for a compaction, and nothing depends on it. If it is lost, the next session finds that.
      store.dropHead(replica, change.offset).catch((error) => this.end(messageOf(error)));
    } else if (change.type === "advance") {
      return change.engine === replica.activeEngine && change.offset === replica.endOffset;
    } else return false;
    return true;
  }

  private async apply(change: Change): Promise<void> {
    const { store } = this.context;
    if (change.type === "ceiling") return;
    if (!store.find(change)) await this.unlessEnded(store.whenCatalogReaches(change.catalogOffset));
    const replica = store.find(change);
    if (!replica || this.applyAtOnce(change)) return;
    this.receipts.noteChanged(replica);
    if (change.type === "dropHead") await store.dropHead(replica, change.offset);
    else if (change.type === "producers") await store.adoptProducers(replica, change.snapshot);
    else if (change.type === "advance") await store.advance(replica, change.offset, change.engine);
    else {
      await store.prepareFor(replica, change)?.();
      await this.apply(change);
    }
  }

  private async applyShared({ appends }: SharedAppend): Promise<void> {
    const unknown = appends.find((append) => !this.store.find(append));
    if (unknown) await this.unlessEnded(this.store.whenCatalogReaches(unknown.catalogOffset));
    for (const append of appendTogether(appends, () => this)) await this.apply(append);
  }

  private append(replica: Replica, sent: Append): void {
    // A batch after a gap is all that shows the gap's offsets to be used, so no power cut may take it.
    const change: Append = sent.baseOffset > replica.endOffset ? { ...sent, flush: "always" } : sent;
    this.receipts.noteChanged(replica);
    this.context.store.append(replica, change);
    this.noteAppended(replica, change);
  }

  unlessEnded<Result>(waiting: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.interrupt = reject;
      if (this.ended) reject(new Superseded());
      else waiting.then(resolve, reject);
    });
  }
}

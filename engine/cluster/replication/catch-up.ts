/** Sends a follower what it lacks of one partition, from the leader's log, until the live stream can take over. */
import { giveBack } from "../../common/buffer-pool";
import { baseOffsetOf, batchesIn, endOffsetOf, isMarker, leaderEpochOf } from "../../records/batch-header";
import type { EngineName } from "../../storage/types";
import type { Append, Change, Tip } from "./messages";
import type { Replica, ReplicaSpan, ReplicaStore } from "./store";

const CHUNK_BYTES = 1024 * 1024;
const MAX_WAITING_BYTES = 8 * 1024 * 1024;

export interface CatchUpHost {
  readonly session: number;
  readonly store: ReplicaStore;
  send(change: Change): void;
  /** Runs `copy` when the follower has room for more. Rejects with Superseded once the session has ended. */
  withRoom<Result>(copy: () => Promise<Result>, isCold?: boolean): Promise<Result>;
}

export class CatchUp {
  /** The follower's end, with all that was sent. */
  private next: number;
  private start = 0;
  private engine: EngineName | undefined;
  private holes: Tip["holes"] = [];
  /** Live appends, kept during the last read. Under steady load a read never ends at the log's end. */
  private waiting: { readonly from: number; readonly appends: Append[]; bytes: number } | undefined;

  constructor(
    private readonly host: CatchUpHost,
    readonly replica: Replica,
    from: number | Tip,
  ) {
    this.next = typeof from === "number" ? from : from.endOffset;
    if (typeof from !== "number")
      ({ startOffset: this.start, engine: this.engine, holes: this.holes } = from);
  }

  get remainingOffsets(): number {
    return Math.max(0, this.replica.endOffset - Math.max(this.next, this.replica.startOffset));
  }

  onAppend(append: Append): void {
    const { waiting } = this;
    if (!waiting) return;
    waiting.bytes += append.batch.length;
    if (waiting.bytes > MAX_WAITING_BYTES) this.waiting = undefined;
    else waiting.appends.push({ ...append, batch: Buffer.from(append.batch) });
  }

  /** Calls `onLevel` in the very turn in which the follower has been sent everything. */
  async run(belongs: () => boolean, onLevel: () => void): Promise<void> {
    const { replica } = this;
    for (const [from, to] of this.holes) await this.refill(from, to);
    while (belongs()) {
      const end = this.waiting?.from ?? replica.endOffset;
      if (this.next >= end) {
        this.sendRest();
        break;
      }
      const span = replica.spans.find(({ endOffset }) => endOffset > this.next) as ReplicaSpan;
      const upTo = Math.min(end, span.endOffset);
      const isCold = this.next < (span.log.localFrom ?? 0);
      const sentTo = await this.host.withRoom(() => this.copy(span, this.next, upTo, false), isCold);
      this.next = sentTo ?? upTo;
      // If the copy ended in a gap, the follower's log ends before `next`.
      this.engine = sentTo === undefined ? undefined : span.engine;
      if (this.next >= end) this.waiting ??= { from: replica.endOffset, appends: [], bytes: 0 };
    }
    onLevel();
  }

  /** Only `memory` can be missing from the middle of a log, where a restart took it. */
  private async refill(from: number, to: number): Promise<void> {
    for (const span of this.replica.spans) {
      if (span.engine !== "memory") continue;
      const upTo = Math.min(to, span.endOffset);
      let offset: number | undefined = Math.max(from, span.startOffset);
      while (offset !== undefined && offset < upTo) {
        const at: number = offset;
        offset = await this.host.withRoom(() => this.copy(span, at, upTo, true));
      }
    }
  }

  /** Sends one chunk, and returns where it ends. Nothing if there is no batch left below `upTo`. */
  private async copy(
    span: ReplicaSpan,
    from: number,
    upTo: number,
    refill: boolean,
  ): Promise<number | undefined> {
    const run = await span.log.read(Math.max(from, span.startOffset), CHUNK_BYTES, upTo);
    const batches = [...batchesIn(run)].filter((batch) => !refill || endOffsetOf(batch) <= upTo);
    const [first] = batches;
    if (!first) return undefined;
    const entries = await span.log.entries(baseOffsetOf(first), batches.length);
    // The start may lie inside the first batch, which the follower could then not take.
    if (!refill) this.sendStart(Math.min(this.replica.startOffset, baseOffsetOf(first)));
    else this.start = Math.min(this.start, baseOffsetOf(first));
    let at = 0;
    let end = from;
    for (const batch of batches) {
      end = endOffsetOf(batch);
      while (at < entries.length - 1 && (entries[at]?.endOffset ?? end) < end) at++;
      this.host.send({
        type: "append",
        ...this.address,
        engine: span.engine,
        flush: isMarker(batch) ? "always" : this.replica.flush,
        sequence: 0,
        baseOffset: baseOffsetOf(batch),
        epoch: leaderEpochOf(batch),
        // With no entry, retention has taken the batch since it was read.
        appendedAt: entries[at]?.appendedAt ?? 0,
        refill,
        batch,
      });
    }
    giveBack(run);
    return end;
  }

  private sendStart(offset: number): void {
    if (offset <= this.start) return;
    this.host.send({ type: "dropHead", ...this.address, offset });
    this.start = offset;
  }

  private sendRest(): void {
    const { host, replica } = this;
    for (const append of this.waiting?.appends ?? []) host.send(append);
    this.sendStart(replica.startOffset);
    const { endOffset: offset, activeEngine: engine } = replica;
    if (engine !== this.engine || offset > this.next)
      host.send({ type: "advance", ...this.address, offset, engine });
    const snapshot = host.store.producersOf(replica);
    if (snapshot) host.send({ type: "producers", ...this.address, snapshot });
  }

  private get address(): Pick<Append, "session" | "topicId" | "index" | "catalogOffset"> {
    const { session, store } = this.host;
    return {
      session,
      topicId: this.replica.topicId,
      index: this.replica.index,
      catalogOffset: store.catalogOffset,
    };
  }
}

/** A follower's account of one session: which marks its disk holds, and which of those the leader has committed. */
import { Fifo } from "../../common/fifo";
import type { ProgressListener, WriteProgress } from "../../storage/types";
import { isHeld, type Write } from "../commit-stream";
import type { Lineage } from "./lineage";
import type { Mark } from "./messages";
import type { Replica, ReplicaStore } from "./store";

interface Receipt {
  readonly sequence: number;
  readonly sentBytes: number;
  readonly writes: Write[];
  /** The partitions changed since the mark before, and where each then ended. */
  readonly ends: readonly (readonly [Replica, number])[];
}

export interface ReceiptObserver {
  /** `received`, `held` or `heldBytes` has news for the leader. */
  onAckDue(): void;
  onWriteFailed(error: Error): void;
}

export class Receipts implements ProgressListener {
  received = -1;
  held = -1;
  heldBytes = 0;
  private committed = -1;
  private readonly changed = new Map<number, Replica>();
  private writes: Write[] = [];
  private hasMemoryBatch = false;
  private readonly unheld = new Fifo<Receipt>();
  private readonly uncommitted = new Fifo<Receipt>();

  constructor(
    private readonly store: ReplicaStore,
    private readonly lineage: Lineage,
    private readonly group: { readonly id: number; readonly leaderEpoch: number },
    private readonly observer: ReceiptObserver,
  ) {}

  noteChanged(replica: Replica): void {
    this.changed.set(replica.id, replica);
  }

  noteMemoryBatch(): void {
    this.hasMemoryBatch = true;
  }

  /** For all that was appended to `progress` so far. */
  noteWrite(progress: WriteProgress, needsSync: boolean): void {
    const write = { progress, ticket: progress.appended, needsSync };
    const last = this.writes.at(-1);
    if (last?.progress === progress && last.needsSync === needsSync) this.writes.pop();
    this.writes.push(write);
  }

  onMark([, sequence, committed, sentBytes]: Mark): void {
    const ends: [Replica, number][] = [];
    if (sequence >= 0) {
      for (const replica of this.changed.values())
        if (replica.groupId === this.group.id) ends.push([replica, replica.endOffset]);
      this.changed.clear();
      this.received = sequence;
      this.lineage.reached = [this.group.leaderEpoch, sequence];
      if (this.hasMemoryBatch) this.observer.onAckDue();
      this.hasMemoryBatch = false;
    }
    this.writes.push(this.store.catalogWrite);
    this.unheld.push({ sequence, sentBytes, writes: this.writes, ends });
    this.writes = [];
    this.committed = Math.max(this.committed, committed);
    this.onProgress();
  }

  onProgress(): void {
    for (let next = this.unheld.at(0); next && this.holds(next); next = this.unheld.at(0)) {
      this.unheld.shift();
      if (next.sequence > this.held || next.sentBytes > this.heldBytes) this.observer.onAckDue();
      this.held = Math.max(this.held, next.sequence);
      this.heldBytes = next.sentBytes;
      if (next.sequence >= 0) this.uncommitted.push(next);
    }
    const { lineage, store, group } = this;
    for (
      let next = this.uncommitted.at(0);
      next && next.sequence <= this.committed;
      next = this.uncommitted.at(0)
    ) {
      this.uncommitted.shift();
      for (const [replica, endOffset] of next.ends) store.commit(replica, endOffset);
      lineage.settled = [group.leaderEpoch, next.sequence];
      if (lineage.knowsCommitted) continue;
      lineage.knowsCommitted = true;
      store.onRoleChanged(group.id);
    }
  }

  /** Gives back to the lineage what was not seen committed. */
  close(): void {
    for (const receipts of [this.unheld, this.uncommitted]) {
      for (let next = receipts.shift(); next; next = receipts.shift()) {
        for (const [replica] of next.ends) this.noteChanged(replica);
      }
    }
    for (const [id, replica] of this.changed) this.lineage.changed.set(id, replica);
  }

  private holds({ writes }: Receipt): boolean {
    for (let write = writes.at(-1); write; write = writes.at(-1)) {
      const { failure } = write.progress;
      // A deleted topic's log fails the writes that it had in flight.
      if (isHeld(write) || failure?.code === "TOPIC_NOT_FOUND") {
        writes.pop();
        continue;
      }
      if (failure) this.observer.onWriteFailed(failure);
      else write.progress.notifyOnce(this);
      return false;
    }
    return true;
  }
}

import type { BrokerError } from "../common/errors";
import { Fifo } from "../common/fifo";
import type { ProgressListener, WriteProgress } from "../storage/types";
import type { Replica } from "./replication/store";

/** A write to the local disk. */
export interface Write {
  readonly progress: WriteProgress;
  readonly ticket: number;
  /** False under `flush: interval`, where a write is enough. */
  readonly needsSync: boolean;
}

export const isHeld = ({ progress, ticket, needsSync }: Write): boolean =>
  (needsSync ? progress.synced : progress.written) >= ticket && (progress.mirrored ?? ticket) >= ticket;

/** A change on its way to being committed. */
export interface PendingCommit extends Write {
  readonly sequence: number;
  /** The partition that it changes, if any, and where that ends after it. */
  readonly partition: Replica | undefined;
  readonly endOffset: number;
  /** Called once: with no error when the change is committed. */
  settle(error: BrokerError | undefined): void;
}

/** While a standby may have taken the node's place, nothing is acknowledged. */
export interface AckGate {
  /** Asked at the moment of each acknowledgement, since a paused process runs no timer first. */
  readonly isOpen: boolean;
  /** Once set, it never opens again. */
  readonly failure: BrokerError | undefined;
  notifyOnce(listener: ProgressListener): void;
  whenOpen(): Promise<void>;
}

export interface CommitObserver {
  readonly ackGate?: AckGate | undefined;
  onCommitted(): void;
  onWriteFailed(): void;
}

/** A leader's changes, which may lie in several files, and commit in order once it and its followers hold them. */
export class CommitStream implements ProgressListener {
  /** Of the newest change that was committed. */
  committed = -1;
  /** How far the followers have come. */
  private replicated = -1;
  private readonly pending = new Fifo<PendingCommit>();
  private advancing = false;

  constructor(private readonly observer: CommitObserver) {}

  get oldest(): PendingCommit | undefined {
    return this.pending.at(0);
  }

  *all(): Generator<PendingCommit> {
    for (let at = 0; at < this.pending.length; at++) yield this.pending.at(at) as PendingCommit;
  }

  /** May settle `commit` before it returns. */
  add(commit: PendingCommit): void {
    if (this.enqueue(commit)) this.onProgress();
  }

  /** Settles nothing. Returns whether the caller must call `onProgress` afterwards. */
  enqueue(commit: PendingCommit): boolean {
    this.pending.push(commit);
    return this.pending.length === 1;
  }

  /** It may fall, when a follower joins. What is committed stays so. */
  setReplicated(sequence: number): void {
    this.replicated = sequence;
    this.onProgress();
  }

  /** Empties the stream, and settles nothing. */
  takeAll(): PendingCommit[] {
    return Array.from({ length: this.pending.length }, () => this.pending.shift() as PendingCommit);
  }

  onProgress(): void {
    if (this.advancing) return;
    this.advancing = true;
    const gate = this.observer.ackGate;
    let settledAny = false;
    for (let next = this.pending.at(0); next; next = this.pending.at(0)) {
      let failure = isHeld(next) ? undefined : next.progress.failure;
      if (failure) {
        this.observer.onWriteFailed();
      } else if (!isHeld(next)) {
        next.progress.notifyOnce(this);
        break;
      } else if (next.sequence > this.replicated) {
        break;
      } else if (gate !== undefined && !gate.isOpen) {
        failure = gate.failure;
        if (!failure) {
          gate.notifyOnce(this);
          break;
        }
      } else if (next.sequence > this.committed) {
        this.committed = next.sequence;
      }
      this.pending.shift();
      next.settle(failure);
      settledAny = true;
    }
    this.advancing = false;
    if (settledAny) this.observer.onCommitted();
  }
}

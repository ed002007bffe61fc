import type { BrokerError } from "../common/errors";
import { Fifo } from "../common/fifo";
import type { ProgressListener, Stamp, WriteProgress } from "../storage/types";
import type { ReplicaState } from "./coordinator";
import { HighWatermark } from "./high-watermark";

/** A frame on its way to being committed. */
export interface PendingCommit {
  readonly sequence: number;
  readonly progress: WriteProgress;
  readonly ticket: number;
  /** False under `flush: interval`, where a write is enough. */
  readonly needsSync: boolean;
  /** Called once: with no error when the frame is committed. */
  settle(error: BrokerError | undefined): void;
}

/** One stream of a replica group. Its frames may lie in several files, and still commit in order. */
export class CommitStream implements ProgressListener {
  /** Of the newest frame. */
  sequence = 0;
  private readonly highWatermark: HighWatermark;
  private readonly pending = new Fifo<PendingCommit>();
  private advancing = false;

  constructor(
    private readonly groupId: number,
    private readonly nodeId: number,
    private readonly state: ReplicaState,
  ) {
    this.highWatermark = new HighWatermark(state.isr);
  }

  nextStamp(): Stamp {
    return { group: this.groupId, epoch: this.state.leaderEpoch, sequence: ++this.sequence };
  }

  /** May settle `commit` before it returns. */
  add(commit: PendingCommit): void {
    this.pending.push(commit);
    if (this.pending.length === 1) this.onProgress();
  }

  /** Resolves when the stream's frames so far are committed, and all of `progress` is synced. */
  whenCommitted(progress: WriteProgress): Promise<void> {
    return new Promise((resolve, reject) => {
      const settle = (error: BrokerError | undefined): void => (error ? reject(error) : resolve());
      this.add({ sequence: this.sequence, progress, ticket: progress.appended, needsSync: true, settle });
    });
  }

  onProgress(): void {
    if (this.advancing) return;
    this.advancing = true;
    for (let next = this.pending.at(0); next; next = this.pending.at(0)) {
      const { progress } = next;
      const isHeld = (next.needsSync ? progress.synced : progress.written) >= next.ticket;
      if (isHeld) {
        this.highWatermark.acknowledge(this.nodeId, next.sequence);
        if (this.highWatermark.sequence < next.sequence) break;
      } else if (!progress.failure) {
        progress.notifyOnce(this);
        break;
      }
      this.pending.shift();
      next.settle(isHeld ? undefined : progress.failure);
    }
    this.advancing = false;
  }
}

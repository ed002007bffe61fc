import type { CommitStream, PendingCommit } from "../../cluster/commit-stream";
import type { Leader } from "../../cluster/replication/leader";
import type { BrokerError } from "../../common/errors";
import type { EngineName, WriteProgress } from "../../storage/types";
import type { LocalPartition } from "../local-partition";
import type { AppendListener, Protocol } from "../types";

export interface AppendSettler {
  settle(pending: PendingAppend, error: BrokerError | undefined): void;
}

/** One append to one partition, from the call to its answer. `place` and `awaitWrite` fill it in at the write. */
export class PendingAppend implements PendingCommit {
  engine: EngineName = "kv";
  baseOffset = 0;
  /** 0 for a repeat, which stores nothing. */
  count = 0;
  bytes = 0;
  /** A marker is none. */
  isTraffic = true;
  sequence = 0;
  progress!: WriteProgress;
  ticket = 0;
  needsSync = true;

  constructor(
    private readonly settler: AppendSettler,
    readonly partition: LocalPartition,
    readonly protocol: Protocol,
    public listener: AppendListener,
    readonly token: number,
    readonly startedAt: number,
    /** The same messages are counted for another partition already. */
    readonly isCopy: boolean,
  ) {}

  get endOffset(): number {
    return this.baseOffset + this.count;
  }

  place(engine: EngineName, baseOffset: number, count: number, bytes: number): void {
    this.engine = engine;
    this.baseOffset = baseOffset;
    this.count = count;
    this.bytes = bytes;
  }

  /** For all that was appended to `progress` so far. */
  awaitWrite(sequence: number, progress: WriteProgress, needsSync: boolean): void {
    this.sequence = sequence;
    this.progress = progress;
    this.ticket = progress.appended;
    this.needsSync = needsSync;
  }

  streamOf(leader: Leader): CommitStream {
    return this.engine === "memory" ? leader.volatile : leader.durable;
  }

  settle(error: BrokerError | undefined): void {
    this.settler.settle(this, error);
  }
}

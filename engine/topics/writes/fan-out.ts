/** One batch for many partitions. Each passes every check of a single append, and those on `kv` share a frame. */
import type { CommitStream } from "../../cluster/commit-stream";
import type { SharedAppends } from "../../cluster/replication/follower-link";
import type { Leader } from "../../cluster/replication/leader";
import { BrokerError } from "../../common/errors";
import { hasAppendTime, recordCountOf, stampAppendTime } from "../../records/batch-header";
import type { Storage } from "../../storage/storage";
import { type Log, SHARED_WRITE } from "../../storage/types";
import type { LocalPartition } from "../local-partition";
import type { AppendListener, Protocol } from "../types";
import { type Appender, checkWritable } from "./appender";
import { PendingAppend } from "./pending-append";

interface Target {
  readonly pending: PendingAppend;
  readonly leader: Leader;
  readonly log: Log;
}

/**
 * No listener is called before every partition has its place in its log and its commit stream. A listener may
 * append, and that must come after all of this.
 */
export class FanOut {
  /** Those that were empty, and so wait for nothing yet. */
  private readonly streams: CommitStream[] = [];
  private readonly failures: [token: number, error: BrokerError][] = [];
  private readonly sharing: Target[] = [];
  /** Those that share the copy with the append time. */
  private readonly sharingStamped: Target[] = [];
  private stamped: Buffer | undefined;
  /** For the partitions that wait, since the caller may reuse its batch. */
  private kept: Buffer | undefined;

  constructor(
    private readonly appender: Appender,
    private readonly storage: Storage,
    private readonly batch: Buffer,
    private readonly protocol: Protocol,
    private readonly listener: AppendListener,
  ) {}

  run(partitions: readonly LocalPartition[]): void {
    const { appender, protocol, listener } = this;
    const startedAt = performance.now();
    const others: Target[] = [];
    for (let token = 0; token < partitions.length; token++) {
      const partition = partitions[token] as LocalPartition;
      const pending = new PendingAppend(appender, partition, protocol, listener, token, startedAt, token > 0);
      try {
        this.admit(pending, others);
      } catch (error) {
        this.fail(pending, error);
      }
    }
    if (this.sharing.length > 0) this.writeShared(this.batch, this.sharing);
    if (this.sharingStamped.length > 0) this.writeShared(this.stamped as Buffer, this.sharingStamped);
    for (const { pending, leader } of others) {
      try {
        appender.write(pending, leader, this.batchFor(pending.partition));
        this.enqueue(pending, leader);
      } catch (error) {
        this.fail(pending, error);
      }
    }
    for (const stream of this.streams) stream.onProgress();
    for (const [token, error] of this.failures) listener.onAppendFailed(token, error);
  }

  private admit(pending: PendingAppend, others: Target[]): void {
    const { appender } = this;
    const { partition } = pending;
    const batch = this.batchFor(partition);
    const leader = appender.admit(partition, batch);
    if (appender.mustWait(pending, leader, batch)) {
      if (batch === this.batch) this.kept ??= Buffer.from(batch);
      appender.keepWaiting(pending, batch === this.batch ? (this.kept as Buffer) : batch);
      return;
    }
    const target = { pending, leader, log: partition.activeLog };
    if (partition.activeEngine !== "kv") others.push(target);
    else {
      checkWritable(target.log.progress, leader);
      (batch === this.batch ? this.sharing : this.sharingStamped).push(target);
    }
  }

  private batchFor({ topic }: LocalPartition): Buffer {
    if (topic.settings.timestampType !== "append" || hasAppendTime(this.batch)) return this.batch;
    if (!this.stamped) {
      this.stamped = Buffer.from(this.batch);
      stampAppendTime(this.stamped, this.storage.context.now());
    }
    return this.stamped;
  }

  private writeShared(batch: Buffer, targets: readonly Target[]): void {
    try {
      this.storage.diskGuard.admit(batch.length);
    } catch (error) {
      for (const { pending } of targets) this.fail(pending, error);
      return;
    }
    const flush = targets.some(({ pending }) => pending.partition.flush === "always") ? "always" : "interval";
    const stamps = targets.map(({ leader }) => leader.nextStamp());
    const logs = targets.map(({ log }) => log);
    const baseOffsets = this.storage.engines.kv.appendToMany(logs, batch, stamps, SHARED_WRITE[flush]);
    const count = recordCountOf(batch);
    let shared: SharedAppends | undefined;
    for (let at = 0; at < targets.length; at++) {
      const { pending, leader, log } = targets[at] as Target;
      const { partition } = pending;
      const baseOffset = baseOffsets[at] as number;
      const sequence = stamps[at]?.sequence as number;
      this.appender.noteAppended(partition, batch, baseOffset);
      if (leader.feeds.length > 0) {
        shared ??= new Map();
        leader.replicate(partition, batch, baseOffset, sequence, shared);
      }
      pending.place("kv", baseOffset, count, batch.length);
      pending.awaitWrite(sequence, log.progress, partition.flush === "always");
      this.enqueue(pending, leader);
    }
    if (shared) for (const [link, appends] of shared) link.send({ type: "shared", appends });
  }

  private enqueue(pending: PendingAppend, leader: Leader): void {
    const stream = pending.streamOf(leader);
    if (stream.enqueue(pending)) this.streams.push(stream);
  }

  private fail({ token }: PendingAppend, error: unknown): void {
    if (!(error instanceof BrokerError)) throw error;
    this.failures.push([token, error]);
  }
}

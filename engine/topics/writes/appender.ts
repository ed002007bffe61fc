/** The write path: from a checked batch to its acknowledgement. */
import type { PendingCommit } from "../../cluster/commit-stream";
import { type Leader, notEnoughReplicas } from "../../cluster/replication/leader";
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import { isMarker, offsetCountOf, producerIdOf, recordCountOf } from "../../records/batch-header";
import { hasKeylessRecord } from "../../records/check-batch";
import { isCompressed } from "../../records/read-records";
import type { Storage } from "../../storage/storage";
import type { EngineName, WriteProgress } from "../../storage/types";
import type { LocalPartition } from "../local-partition";
import { topicDeleted } from "../partition-reads";
import { compacts } from "../settings";
import { switchTo } from "../spans";
import { checkTransaction, detourFor } from "../transactions/admission";
import type { AppendListener, Protocol, TrafficObserver } from "../types";
import type { ProducerLedger } from "./producer-ledger";

/** Background work that follows from writes. */
export interface WriteFollower {
  onCommitted(partition: LocalPartition, bytes: number): void;
  /** What must happen before a `memory` batch of a compacted topic is acknowledged, if anything. */
  beforeVolatileAck(partition: LocalPartition, batch: Buffer, endOffset: number): Promise<void> | undefined;
}

/** Appends that wait, in order, while something is done to their partition. */
interface Hold {
  holders: number;
  readonly waiting: { readonly bytes: number; retry(): void; fail(error: BrokerError): void }[];
}

const asFailure = (error: unknown): BrokerError =>
  error instanceof BrokerError ? error : new BrokerError("STORAGE_FAILED", messageOf(error));

/** The write is in the log by now, and these codes promise that it is not. */
const asFailureOfStored = (error: unknown): BrokerError =>
  hasCode(error, "NOT_ENOUGH_REPLICAS") || hasCode(error, "LEADER_NOT_READY")
    ? new BrokerError("OUTCOME_UNKNOWN", messageOf(error))
    : asFailure(error);

const STORED_ON_TOO_FEW = "The write is stored, but on fewer replicas than the topic's minInSyncReplicas";

/** Of a topic that asks for more than its group does. */
function lacksReplicas(partition: LocalPartition): boolean {
  const { minInSyncReplicas } = partition.topic.settings;
  return minInSyncReplicas > 1 && partition.replicaState.isr.length < minInSyncReplicas;
}

/** The write that failed may have been another group's, and then this leader has not heard of it yet. */
function checkWritable({ failure }: Pick<WriteProgress, "failure">, leader: Leader): void {
  if (!failure) return;
  leader.onWriteFailed();
  throw failure;
}

class PendingAppend implements PendingCommit {
  constructor(
    private readonly appender: Appender,
    readonly partition: LocalPartition,
    readonly engine: EngineName,
    /** Absent for a marker, which is no traffic. */
    readonly protocol: Protocol | undefined,
    readonly listener: AppendListener,
    readonly token: number,
    readonly startedAt: number,
    readonly baseOffset: number,
    /** 0 for a repeat, which stores nothing. */
    readonly count: number,
    readonly bytes: number,
    readonly sequence: number,
    readonly progress: WriteProgress,
    readonly ticket: number,
    readonly needsSync: boolean,
  ) {}

  get endOffset(): number {
    return this.baseOffset + this.count;
  }

  settle(error: BrokerError | undefined): void {
    this.appender.settle(this, error);
  }
}

export class Appender {
  closed = false;
  follower: WriteFollower | undefined;
  private readonly holds = new Map<number, Hold>();
  private readonly holdTasks = new Set<Promise<unknown>>();

  constructor(
    private readonly storage: Storage,
    private readonly producers: ProducerLedger,
    private readonly traffic: TrafficObserver,
  ) {}

  append(
    partition: LocalPartition,
    batch: Buffer,
    protocol: Protocol,
    listener: AppendListener,
    token: number,
    startedAt: number,
  ): void {
    let pending: PendingAppend | undefined;
    let leader: Leader;
    try {
      leader = this.admit(partition, batch);
      if (!this.mustWait(partition, leader, batch))
        pending = this.write(partition, leader, batch, protocol, listener, token, startedAt);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      listener.onAppendFailed(token, error);
      return;
    }
    if (pending) {
      (pending.engine === "memory" ? leader.volatile : leader.durable).add(pending);
      return;
    }
    const copy = Buffer.from(batch);
    this.storage.context.backlog.add(copy.length);
    (this.holds.get(partition.id) as Hold).waiting.push({
      bytes: copy.length,
      retry: () => this.append(partition, copy, protocol, listener, token, startedAt),
      fail: (error) => listener.onAppendFailed(token, error),
    });
  }

  /** Runs `task` with the partition's appends kept waiting. If it fails, so do they. */
  hold(partition: LocalPartition, task: () => Promise<unknown>): Promise<unknown> {
    const hold = this.holds.get(partition.id) ?? { holders: 0, waiting: [] };
    this.holds.set(partition.id, hold);
    hold.holders++;
    const release = (error?: BrokerError): void => {
      this.holdTasks.delete(released);
      if (--hold.holders === 0) this.holds.delete(partition.id);
      if (hold.holders > 0 && !error) return;
      for (const each of hold.waiting.splice(0)) {
        this.storage.context.backlog.remove(each.bytes);
        if (error) each.fail(error);
        else each.retry();
      }
    };
    const result = task();
    const released = result.then(
      () => release(),
      (error) => release(asFailure(error)),
    );
    this.holdTasks.add(released);
    return result;
  }

  /** Lets the appends that are waiting through, and refuses later ones. */
  async close(): Promise<void> {
    while (this.holdTasks.size > 0) await Promise.all(this.holdTasks);
    this.closed = true;
  }

  settle(pending: PendingAppend, storageError: BrokerError | undefined): void {
    const { partition, listener, token, baseOffset, count, bytes } = pending;
    const { topic, host } = partition;
    // The frame that made this partition may be among those that a failed catalog lost.
    const error =
      storageError ?? host.catalog.log.failure ?? (topic.deleted ? topicDeleted(topic) : undefined);
    if (error) {
      listener.onAppendFailed(token, error);
      return;
    }
    if (count > 0) {
      host.highWatermarks.raise(partition.id, baseOffset + count);
      const latencyMs = performance.now() - pending.startedAt;
      if (pending.protocol && topic.namespace === "default") {
        this.traffic.onCommitted(topic, pending.engine, pending.protocol, count, bytes, latencyMs);
      }
      this.follower?.onCommitted(partition, bytes);
    }
    if (!lacksReplicas(partition)) listener.onAppended(token, baseOffset);
    else listener.onAppendFailed(token, new BrokerError("OUTCOME_UNKNOWN", STORED_ON_TOO_FEW));
  }

  private admit(partition: LocalPartition, batch: Buffer): Leader {
    const { topic, host } = partition;
    if (this.closed && !topic.deleted) throw new BrokerError("SHUTTING_DOWN", "The node is shutting down");
    const leader = partition.writer;
    checkWritable(host.catalog.log, leader);
    const { settings } = topic;
    if (lacksReplicas(partition))
      throw notEnoughReplicas(leader.isr.state.isr.length, settings.minInSyncReplicas);
    if (batch.length > settings.maxMessageBytes && !isMarker(batch)) {
      throw new BrokerError(
        "MESSAGE_TOO_LARGE",
        `The batch has ${batch.length} bytes, and the topic's maxMessageBytes is ${settings.maxMessageBytes}`,
      );
    }
    if (compacts(settings) && !isCompressed(batch) && hasKeylessRecord(batch)) {
      throw new BrokerError("INVALID_RECORD", "Every message on a compacted topic needs a key");
    }
    return leader;
  }

  /** Starts a hold if the batch needs something that is not ready. */
  private mustWait(partition: LocalPartition, leader: Leader, batch: Buffer): boolean {
    const { id, host } = partition;
    if (this.holds.size > 0 && this.holds.has(id)) return true;
    if (producerIdOf(batch) >= 0 && !this.producers.isReadyFor(id, batch, partition.endOffset)) {
      this.hold(partition, () => this.producers.prepare(partition, batch, partition.endOffset));
      return true;
    }
    const { activeEngine } = partition;
    const detour = isMarker(batch) ? detourFor(partition, batch) : undefined;
    if (activeEngine !== (detour ?? partition.topic.storage.engine)) {
      // Or else the leader that was to switch it has gone. A failure reaches the appends that wait.
      switchTo(partition, detour).catch(() => {});
      return true;
    }
    if (activeEngine !== "memory") return false;
    const { endOffset } = partition;
    const saving =
      host.offsetCeilings.reserve(leader, endOffset + offsetCountOf(batch)) ??
      (endOffset === 0 && host.isClustered ? host.offsetCeilings.introduce(leader, partition) : undefined);
    if (saving) this.hold(partition, () => saving);
    return saving !== undefined;
  }

  private write(
    partition: LocalPartition,
    leader: Leader,
    batch: Buffer,
    protocol: Protocol,
    listener: AppendListener,
    token: number,
    startedAt: number,
  ): PendingAppend {
    const { id, activeEngine: engine, activeLog: log } = partition;
    const isEnding = isMarker(batch);
    // The coordinator forgets a transaction once its markers are acknowledged, so no power cut may take one.
    const settings = isEnding
      ? { ...partition.topic.settings, flush: "always" as const }
      : partition.topic.settings;
    const producers = producerIdOf(batch) >= 0 ? this.producers.tableOf(id) : undefined;
    // A repeat queues behind its original, so it is not acknowledged before that is committed.
    const repeatedOffset = producers?.check(batch);
    let baseOffset = repeatedOffset;
    if (baseOffset === undefined) {
      if (partition.host.isClustered && !isEnding && producers?.mayHaveOvertaken(batch)) {
        // Every client retries after this code, and nothing on the way retries for it.
        throw new BrokerError(
          "NOT_ENOUGH_REPLICAS",
          "An earlier batch of this producer may have to be sent first",
        );
      }
      if (producers && !isEnding) checkTransaction(partition, producers, batch, listener.transactionNumber);
      checkWritable(log.progress, leader);
      if (engine !== "memory") this.storage.diskGuard.admit(batch.length);
      baseOffset = log.append(batch, leader.nextStamp(), settings);
      partition.host.highWatermarks.pin(id, baseOffset);
      this.producers.onAppended(partition, batch, baseOffset);
      leader.replicate(partition, batch, baseOffset);
    }
    const count = repeatedOffset === undefined ? recordCountOf(batch) : 0;
    const guarded =
      engine === "memory" && compacts(settings) ? this.guard(partition, batch, listener) : listener;
    const { progress } = log;
    return new PendingAppend(
      this,
      partition,
      engine,
      isEnding ? undefined : protocol,
      guarded,
      token,
      startedAt,
      baseOffset,
      count,
      batch.length,
      leader.sequence,
      progress,
      progress.appended,
      settings.flush === "always",
    );
  }

  private guard(partition: LocalPartition, batch: Buffer, listener: AppendListener): AppendListener {
    return {
      onAppended: (token, baseOffset) => {
        const before = this.follower?.beforeVolatileAck(partition, batch, baseOffset + offsetCountOf(batch));
        if (!before) return listener.onAppended(token, baseOffset);
        before.then(
          () => listener.onAppended(token, baseOffset),
          (error) => listener.onAppendFailed(token, asFailureOfStored(error)),
        );
      },
      onAppendFailed: (token, error) => listener.onAppendFailed(token, error),
    };
  }
}

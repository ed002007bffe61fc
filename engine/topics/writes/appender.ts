/** The write path: from a checked batch to its acknowledgement. */

import { type Leader, notEnoughReplicas } from "../../cluster/replication/leader";
import { asBrokerError, BrokerError, hasCode, messageOf, shuttingDown } from "../../common/errors";
import { isMarker, offsetCountOf, producerIdOf, recordCountOf } from "../../records/batch-header";
import { hasKeylessRecord } from "../../records/check-batch";
import { isCompressed, RecordCursor } from "../../records/read-records";
import type { Storage } from "../../storage/storage";
import type { WriteProgress } from "../../storage/types";
import type { LocalPartition } from "../local-partition";
import { topicDeleted } from "../partition-reads";
import { compacts } from "../settings";
import { switchTo } from "../spans";
import { checkTransaction, detourFor } from "../transactions/admission";
import type { AppendListener, Protocol, TrafficObserver, WriteGate } from "../types";
import { FanOut } from "./fan-out";
import { PendingAppend } from "./pending-append";
import type { ProducerLedger } from "./producer-ledger";
import { reserveShareOf } from "./reserve-share";

/** Background work that follows from writes. */
export interface WriteFollower {
  /** Returns what starts the thing that the append has to wait for, if any. Throws if it is refused. */
  beforeAppend(
    partition: LocalPartition,
    protocol: Protocol,
    listener: AppendListener,
  ): (() => Promise<void>) | undefined;
  onCommitted(partition: LocalPartition, bytes: number): void;
  /** What must happen before a `memory` tombstone of a compacted topic is acknowledged, if anything. */
  beforeVolatileAck(partition: LocalPartition, endOffset: number): Promise<void> | undefined;
}

/** Appends that wait, in order, while something is done to their partition. */
interface Hold {
  holders: number;
  readonly waiting: { readonly pending: PendingAppend; readonly batch: Buffer }[];
}

const asFailure = (error: unknown): BrokerError => asBrokerError(error, "STORAGE_FAILED");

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

function mayHoldTombstone(batch: Buffer): boolean {
  if (isCompressed(batch)) return true;
  for (const cursor = new RecordCursor(batch); cursor.next(); ) if (cursor.valueLength < 0) return true;
  return false;
}

/** The write that failed may have been another group's, and then this leader has not heard of it yet. */
export function checkWritable({ failure }: Pick<WriteProgress, "failure">, leader: Leader): void {
  if (!failure) return;
  leader.onWriteFailed();
  throw failure;
}

export class Appender {
  closed = false;
  follower: WriteFollower | undefined;
  gate: WriteGate | undefined;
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
    this.attempt(new PendingAppend(this, partition, protocol, listener, token, startedAt, false), batch);
  }

  appendToMany(
    partitions: readonly LocalPartition[],
    batch: Buffer,
    protocol: Protocol,
    listener: AppendListener,
  ): void {
    const only = partitions.length === 1 ? partitions[0] : undefined;
    if (only && only.topic.settings.timestampType !== "append") only.append(batch, protocol, listener, 0);
    else new FanOut(this, this.storage, batch, protocol, listener).run(partitions);
  }

  /** After `mustWait`. Nothing else may change `batch` any more. */
  keepWaiting(pending: PendingAppend, batch: Buffer): void {
    this.storage.context.backlog.add(batch.length);
    (this.holds.get(pending.partition.id) as Hold).waiting.push({ pending, batch });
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
      for (const { pending, batch } of hold.waiting.splice(0)) {
        this.storage.context.backlog.remove(batch.length);
        if (error) pending.listener.onAppendFailed(pending.token, error);
        else this.attempt(pending, batch, true);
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
      if (pending.isTraffic && topic.namespace !== "internal") {
        this.traffic.onCommitted(
          topic,
          pending.engine,
          pending.protocol,
          count,
          bytes,
          latencyMs,
          pending.isCopy,
        );
      }
      this.follower?.onCommitted(partition, bytes);
    }
    if (!lacksReplicas(partition)) listener.onAppended(token, baseOffset);
    else listener.onAppendFailed(token, new BrokerError("OUTCOME_UNKNOWN", STORED_ON_TOO_FEW));
  }

  admit(partition: LocalPartition, batch: Buffer): Leader {
    const { topic, host } = partition;
    if (this.closed && !topic.deleted) throw shuttingDown();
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
  mustWait({ partition, protocol, listener }: PendingAppend, leader: Leader, batch: Buffer): boolean {
    const { id, host } = partition;
    // First, since an append that is refused must not wait behind others.
    const change = isMarker(batch) ? undefined : this.follower?.beforeAppend(partition, protocol, listener);
    if (this.holds.size > 0 && this.holds.has(id)) return true;
    if (!isMarker(batch)) {
      const gated = partition.topic.namespace === "default" ? this.gate?.(partition, protocol) : undefined;
      const task = gated ? () => gated : change;
      if (task) {
        this.hold(partition, task);
        return true;
      }
    }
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
      (endOffset === partition.firstOffset && host.isClustered
        ? host.offsetCeilings.introduce(leader, partition)
        : undefined);
    if (saving) this.hold(partition, () => saving);
    return saving !== undefined;
  }

  write(pending: PendingAppend, leader: Leader, batch: Buffer): void {
    const { partition, listener } = pending;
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
      if (engine !== "memory") this.storage.diskGuard.admit(batch.length, reserveShareOf(partition.topic));
      baseOffset = log.append(batch, leader.nextStamp(), settings);
      this.noteAppended(partition, batch, baseOffset);
      leader.replicate(partition, batch, baseOffset, leader.sequence);
    }
    const count = repeatedOffset === undefined ? recordCountOf(batch) : 0;
    if (engine === "memory" && compacts(settings) && mayHoldTombstone(batch))
      pending.listener = this.guard(partition, baseOffset + offsetCountOf(batch), listener);
    pending.isTraffic = !isEnding;
    pending.place(engine, baseOffset, count, batch.length);
    pending.awaitWrite(leader.sequence, log.progress, settings.flush === "always");
  }

  noteAppended(partition: LocalPartition, batch: Buffer, baseOffset: number): void {
    partition.host.highWatermarks.pin(partition.id, baseOffset);
    this.producers.onAppended(partition, batch, baseOffset);
  }

  private attempt(pending: PendingAppend, batch: Buffer, isKept = false): void {
    let leader: Leader;
    try {
      leader = this.admit(pending.partition, batch);
      if (this.mustWait(pending, leader, batch)) {
        this.keepWaiting(pending, isKept ? batch : Buffer.from(batch));
        return;
      }
      this.write(pending, leader, batch);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      pending.listener.onAppendFailed(pending.token, error);
      return;
    }
    pending.streamOf(leader).add(pending);
  }

  /** It is not given the batch, which its sender may reuse before the commit. */
  private guard(partition: LocalPartition, endOffset: number, listener: AppendListener): AppendListener {
    return {
      onAppended: (token, baseOffset) => {
        const before = this.follower?.beforeVolatileAck(partition, endOffset);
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

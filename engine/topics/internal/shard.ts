import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, logLevelOf, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { waitAtMost } from "../../common/patience";
import type { Partition, PartitionWatcher } from "../types";
import { readEntries } from "./read-entries";
import { ShardWriter, type WriterOwner } from "./shard-writer";

export interface ShardState {
  /** The state has been dropped: stop its timers and answer whoever waits on it. Called once. */
  close(): void;
}

/** Builds a shard's state from its entries, oldest change first. If it rejects, the load is tried again. */
export type StateRestorer<State> = (
  entries: Map<string, Buffer>,
  writer: ShardWriter,
) => State | Promise<State>;

const SETTLE_POLL_MS = 20;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 10_000;
/** Most loads are over sooner than a client's back-off. */
const LOAD_PATIENCE_MS = 500;

/** One stretch in which this node alone writes the shard: within one leader epoch, and up to a failed write. */
interface Tenure<State> {
  readonly epoch: number;
  readonly writer: ShardWriter;
  readonly ended: AbortController;
  state?: State;
}

/** One partition of an internal table. It holds its state exactly while this node leads it. */
export class Shard<State extends ShardState> implements PartitionWatcher, WriterOwner {
  appendsInFlight = 0;
  private tenure: Tenure<State> | undefined;
  private loading: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly partition: Partition,
    private readonly restore: StateRestorer<State>,
    private readonly logger: Logger,
    private readonly isLoadedElsewhere = false,
  ) {
    partition.watch(this);
    this.checkLeadership();
  }

  /** A node id, or NO_LEADER. */
  get leader(): number {
    return this.partition.replicaState.leader;
  }

  /** Absent unless it is loaded here. Ask again after every `await`. */
  get state(): State | undefined {
    this.checkLeadership();
    return this.tenure?.state;
  }

  /** Waits a moment for a load. Rejects with NOT_LEADER on another node, and LEADER_NOT_READY while loading. */
  async whenLoaded(): Promise<State> {
    if (!this.state && this.tenure) await waitAtMost(LOAD_PATIENCE_MS, this.loading);
    const { state } = this;
    if (state) return state;
    if (this.isClosed || this.partition.role === "other") throw notLeader();
    throw new BrokerError("LEADER_NOT_READY", "The coordinator is still loading its state");
  }

  onPartitionChanged(): void {
    if (this.ledEpoch !== this.tenure?.epoch) queueMicrotask(() => this.checkLeadership());
  }

  checkLeadership(): void {
    if (this.ledEpoch !== this.tenure?.epoch) this.renew(notLeader(), 0);
  }

  onWriteFailed(writer: ShardWriter, error: Error): void {
    if (writer === this.tenure?.writer) this.renew(error, FIRST_RETRY_MS);
  }

  /** A load that is under way is not waited for, since it may itself wait for another node. It ends unused. */
  close(): void {
    this.isClosed = true;
    this.partition.unwatch(this);
    this.checkLeadership();
  }

  private get ledEpoch(): number | undefined {
    const { partition } = this;
    return !this.isClosed && partition.role === "leader" ? partition.replicaState.leaderEpoch : undefined;
  }

  /** `delayMs` keeps a state whose every write fails from being loaded without a break. */
  private renew(cause: Error, delayMs: number): void {
    const { tenure: old, ledEpoch: epoch } = this;
    this.tenure = undefined;
    if (epoch !== undefined) {
      const tenure = { epoch, writer: new ShardWriter(this.partition, this), ended: new AbortController() };
      this.tenure = tenure;
      this.loading = this.loading.then(() => this.loadUntilDone(tenure, delayMs));
    }
    old?.ended.abort();
    old?.writer.stop(cause);
    // Later, since the state may be in the middle of the write that failed.
    if (old?.state) queueMicrotask(() => old.state?.close());
  }

  private async loadUntilDone(tenure: Tenure<State>, delayMs: number): Promise<void> {
    const { partition } = this;
    const { signal } = tenure.ended;
    const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal, ref: false }).catch(() => {});
    if (delayMs > 0) await pause(delayMs);
    // A write whose outcome was unknown may yet commit, and the state must then hold it.
    while (!signal.aborted && (this.appendsInFlight > 0 || partition.highWatermark < partition.endOffset)) {
      await pause(SETTLE_POLL_MS);
    }
    for (let retryMs = FIRST_RETRY_MS; !signal.aborted; retryMs = Math.min(LAST_RETRY_MS, retryMs * 2)) {
      try {
        const entries = this.isLoadedElsewhere ? new Map() : await readEntries(partition);
        const state = await this.restore(entries, tenure.writer);
        if (signal.aborted) state.close();
        else tenure.state = state;
        return;
      } catch (error) {
        if (signal.aborted) return;
        const fields = { table: partition.topic.name, shard: partition.index, error: messageOf(error) };
        this.logger[logLevelOf(error)](fields, "A coordinator's state did not load, and will be tried again");
        await pause(retryMs);
      }
    }
  }
}

const notLeader = (): BrokerError => new BrokerError("NOT_LEADER", "This node is not the coordinator");

import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../common/errors";
import { NO_GAPS } from "../../topics/gaps";
import { compacts } from "../../topics/settings";
import type { Partition, PartitionWatcher } from "../../topics/types";
import type { QueueContext } from "../context";
import { mayReuseOffsets, type Reuse } from "../state/reuse";
import type { HotTail } from "./hot-batches";
import type { Bounds, Stretch } from "./log-access";

const RETRY_MS = 1_000;

/** One partition as one queue follows it, on this node or another. */
export class Source implements PartitionWatcher {
  startOffset = 0;
  endOffset = 0;
  gaps = NO_GAPS;
  /** The two offsets mean nothing before this. */
  isKnown = false;
  /** Some of its offsets outside `gaps` may hold no message. */
  isSparse = false;
  problem: string | undefined;
  readonly hot: HotTail;
  private reportedBelow = 0;
  private loggedProblem: string | undefined;
  private isPolling = false;
  private isClosed = false;

  /**
   * `wake` is called when there may be more to read. It must only take note. `epoch` is the leader epoch that the
   * queue's offsets belong to, and `onReuse` is called before it moves on from there.
   */
  constructor(
    private readonly context: Pick<QueueContext, "hot" | "logs" | "logger">,
    readonly partition: Partition,
    readonly wake: () => void,
    private readonly onReuse: (reuse: Reuse) => void,
    public epoch: number | undefined,
  ) {
    this.hot = context.hot.open(partition.id);
    partition.watch(this);
  }

  onPartitionChanged(): void {
    this.wake();
  }

  /** The bounds are not at hand, or cannot be taken as they are. */
  get mustAsk(): boolean {
    return this.partition.role !== "leader" || this.isInDoubt;
  }

  /** The queue's offsets may have gone to other messages. */
  get isInDoubt(): boolean {
    return this.mayHaveLost(this.partition.replicaState.leaderEpoch);
  }

  /** Takes the latest bounds if they are at hand, and else has them followed. */
  refresh(): void {
    const { partition } = this;
    if (partition.topic.deleted) return;
    if (this.mustAsk) {
      if (!this.isPolling) void this.poll();
      return;
    }
    const endOffset = partition.lastStableOffset;
    const { startOffset, gaps, replicaState, hasTransactions } = partition;
    if (endOffset !== undefined)
      this.adopt({ startOffset, endOffset, gaps, epoch: replicaState.leaderEpoch, hasTransactions });
  }

  /** Resolves when the bounds cover all that was committed before the call. */
  catchUp(): Promise<void> {
    return this.ask(undefined);
  }

  read(offset: number, maxBytes: number): Promise<Stretch> {
    return this.context.logs.read(this.partition, offset, maxBytes, (...batch) =>
      this.onUnreadable(...batch),
    );
  }

  /** Resolves with nothing, a moment later, if the read failed. */
  async tryRead(offset: number, maxBytes: number): Promise<Stretch | undefined> {
    try {
      const stretch = await this.read(offset, maxBytes);
      this.problem = undefined;
      if (stretch.endOffset > offset) return stretch;
    } catch (error) {
      // The head was dropped under the read, and the next one starts after it.
      if (hasCode(error, "OFFSET_OUT_OF_RANGE")) return undefined;
      this.problem = messageOf(error);
      if (hasCode(error, "CORRUPT_BATCH")) this.onHeldUp(this.problem);
      this.wake();
    }
    await sleep(RETRY_MS, undefined, { ref: false });
    return undefined;
  }

  close(): void {
    this.isClosed = true;
    this.partition.unwatch(this);
    this.context.hot.close(this.partition.id, this.hot);
  }

  /** An MQTT relay's problem shows nowhere else. */
  private onHeldUp(reason: string): void {
    if (reason === this.loggedProblem) return;
    this.loggedProblem = reason;
    const fields = { topic: this.partition.topic.name, reason };
    this.context.logger.error(fields, "A queue or MQTT relay waits before a batch that it cannot open");
  }

  private onUnreadable(baseOffset: number, endOffset: number, reason: string): void {
    if (endOffset <= this.reportedBelow) return;
    this.reportedBelow = endOffset;
    this.isSparse = true;
    const { topic, index } = this.partition;
    const fields = { topic: topic.name, partition: index, baseOffset, endOffset, reason };
    this.context.logger.warn(fields, "A queue steps over a compressed batch that is malformed");
  }

  private mayHaveLost(epoch: number): boolean {
    return this.epoch !== undefined && epoch > this.epoch && mayReuseOffsets(this.partition);
  }

  private async ask(knownEnd: number | undefined): Promise<void> {
    const { context, partition } = this;
    const bounds = await context.logs.bounds.call(partition, knownEnd);
    const { epoch = -1 } = bounds;
    if (this.mayHaveLost(epoch)) {
      const offset = await context.logs.epochEnd.call(partition, this.epoch as number);
      if (this.mayHaveLost(epoch) && !this.isClosed) {
        this.endOffset = Math.min(this.endOffset, offset);
        this.onReuse({ index: partition.index, offset, epoch });
      }
    }
    // The answer of an earlier leader may name an end that is gone.
    if (this.isKnown && epoch >= 0 && epoch < (this.epoch ?? 0)) return;
    this.adopt(bounds);
  }

  private adopt({ startOffset, endOffset, gaps = NO_GAPS, epoch, hasTransactions }: Bounds): void {
    this.isSparse ||= hasTransactions || compacts(this.partition.topic.settings);
    this.epoch = epoch;
    this.gaps = gaps;
    this.startOffset = Math.max(this.startOffset, startOffset);
    this.endOffset = Math.max(this.endOffset, endOffset);
    this.isKnown = true;
  }

  private async poll(): Promise<void> {
    const { partition } = this;
    this.isPolling = true;
    while (!this.isClosed && !partition.topic.deleted && this.mustAsk) {
      try {
        await this.ask(this.isKnown && !this.isInDoubt ? this.endOffset : undefined);
        this.problem = undefined;
      } catch (error) {
        this.problem = messageOf(error);
        await sleep(RETRY_MS, undefined, { ref: false });
      }
      this.wake();
    }
    this.isPolling = false;
  }
}

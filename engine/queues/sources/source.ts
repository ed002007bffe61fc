import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../common/errors";
import { NO_GAPS } from "../../topics/gaps";
import type { Partition, PartitionWatcher } from "../../topics/types";
import type { QueueContext } from "../context";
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
  problem: string | undefined;
  readonly hot: HotTail;
  private isPolling = false;
  private isClosed = false;

  /** `wake` is called when there may be more to read. It must only take note. */
  constructor(
    private readonly context: Pick<QueueContext, "hot" | "logs">,
    readonly partition: Partition,
    readonly wake: () => void,
  ) {
    this.hot = context.hot.open(partition.id);
    partition.watch(this);
  }

  onPartitionChanged(): void {
    this.wake();
  }

  /** Takes the latest bounds if they are at hand, and else has them followed. */
  refresh(): void {
    const { partition } = this;
    if (partition.topic.deleted) return;
    if (partition.role !== "leader") {
      if (!this.isPolling) void this.poll();
      return;
    }
    const endOffset = partition.lastStableOffset;
    if (endOffset !== undefined)
      this.adopt({ startOffset: partition.startOffset, endOffset, gaps: partition.gaps });
  }

  /** Resolves when the bounds cover all that was committed before the call. */
  async catchUp(): Promise<void> {
    this.adopt(await this.context.logs.bounds.call(this.partition, undefined));
  }

  read(offset: number, maxBytes: number): Promise<Stretch> {
    return this.context.logs.read(this.partition, offset, maxBytes);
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

  private adopt({ startOffset, endOffset, gaps = NO_GAPS }: Bounds): void {
    this.gaps = gaps;
    this.startOffset = Math.max(this.startOffset, startOffset);
    this.endOffset = Math.max(this.endOffset, endOffset);
    this.isKnown = true;
  }

  private async poll(): Promise<void> {
    const { partition } = this;
    this.isPolling = true;
    while (!this.isClosed && !partition.topic.deleted && partition.role !== "leader") {
      try {
        this.adopt(await this.context.logs.bounds.call(partition, this.isKnown ? this.endOffset : undefined));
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

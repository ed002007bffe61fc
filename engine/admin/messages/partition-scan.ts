import { sumOf } from "../../common/lists";
import { baseOffsetOf, endOffsetOf, maxTimestampOf } from "../../records/batch-header";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import type { EngineName } from "../../storage/types";
import type { Partition } from "../../topics/types";
import type { MessageView, UnreadableRange } from "../types";
import { BatchMatches, type Match, type MatchRequest } from "./batch-matches";
import { viewOf } from "./message-view";
import { type RunOptions, RunReader } from "./run-reader";
import type { Run } from "./span-reads";

const FIRST_STEP_BYTES = 16 * 1024;
const MIN_READ_BYTES = 4 * 1024;
const MAX_READ_BYTES = 1024 * 1024;
/** What a read costs, however little it returns, in bytes scanned in the same time. */
const READ_COST_BYTES = 16 * 1024;
/** A run of small batches can decompress to far more than it takes to read. */
const MAX_RUN_COST_BYTES = 16 * 1024 * 1024;

export type ScanPlan = MatchRequest & RunOptions;

export interface Found {
  readonly match: Match;
  readonly engine: EngineName;
  /** Absent for a message too large to hold while other partitions go first. */
  readonly view: MessageView | undefined;
}

/**
 * The messages of one partition that a query wants, in offset order or its reverse. It finds them ahead of
 * need, more each time and at most `shareBytes`, so that a large batch is not decoded again for every page.
 */
export class PartitionScan {
  /** What has not been looked at. Everything in `ahead` comes before it. */
  private readonly unscanned: OffsetRange;
  /** The next is last. */
  private ahead: Found[] = [];
  private aheadBytes = 0;
  private lookaheadBytes: number;
  private readBytes = FIRST_STEP_BYTES;
  private readonly runs: RunReader;

  constructor(
    readonly partition: Partition,
    range: OffsetRange,
    private readonly plan: ScanPlan,
    private readonly shareBytes: number,
  ) {
    this.unscanned = { ...range };
    this.lookaheadBytes = Math.min(FIRST_STEP_BYTES, shareBytes);
    this.runs = new RunReader(partition, plan);
  }

  get head(): Found | undefined {
    return this.ahead.at(-1);
  }

  get heldBytes(): number {
    return this.aheadBytes;
  }

  /** What later calls have yet to cover. A new scan over it goes on where this one stands. */
  get remaining(): OffsetRange {
    const { start, end } = this.unscanned;
    const offset = this.head?.match.offset;
    if (offset === undefined) return { start, end };
    return this.plan.backward ? { start, end: offset + 1 } : { start: offset, end };
  }

  get done(): boolean {
    return !this.head && this.unscanned.start >= this.unscanned.end;
  }

  /** Only saves time: whatever fails here fails again in `advance`, in its turn. */
  async prepare(): Promise<void> {
    if (!this.head) await this.runs.prepare(this.unscanned).catch(() => {});
  }

  dropHead(): void {
    this.aheadBytes -= this.ahead.pop()?.match.weightBytes ?? 0;
  }

  /** Lets go of what retention has removed. */
  followRetention(startOffset: number): void {
    this.unscanned.start = Math.min(Math.max(this.unscanned.start, startOffset), this.unscanned.end);
    const oldest = this.plan.backward ? this.ahead[0] : this.head;
    if (!oldest || oldest.match.offset >= startOffset) return;
    this.hold(this.ahead.filter(({ match }) => match.offset >= startOffset));
  }

  /**
   * Reads one run of batches and returns its cost in bytes. Call it when there is no head, or the head has
   * no view, which it then loads. What it steps over goes to `unreadable`.
   */
  async advance(unreadable: UnreadableRange[]): Promise<number> {
    const needsView = this.head !== undefined;
    Object.assign(this.unscanned, this.remaining);
    this.hold([]);
    const run = await this.runs.next(this.unscanned, this.readBytes);
    const { found, costBytes, isConsumed } = await this.search(run, needsView, unreadable);
    this.hold(found.reverse());
    if (isConsumed) {
      this.coverTo(run.edge);
      this.readBytes = Math.min(this.readBytes * 2, MAX_READ_BYTES);
    } else {
      this.lookaheadBytes = Math.min(this.lookaheadBytes * 4, this.shareBytes);
      this.readBytes = Math.max(this.readBytes / 2, MIN_READ_BYTES);
    }
    return costBytes;
  }

  private async search(
    { batches, engine, siftedBytes = 0 }: Run,
    needsView: boolean,
    unreadable: UnreadableRange[],
  ): Promise<{ found: Found[]; costBytes: number; isConsumed: boolean }> {
    const { backward, filter, maxValueBytes, pacer } = this.plan;
    const partition = this.partition.index;
    const found: Found[] = [];
    let roomBytes = this.lookaheadBytes;
    let costBytes = READ_COST_BYTES + siftedBytes;
    const stop = (isConsumed = false) => ({ found, costBytes, isConsumed });
    // A range is reported as the scan passes it and not before, so each is reported on exactly one page.
    const stepOver = ({ unreadable: range }: BatchMatches): boolean => {
      if (!range) return true;
      if (found.length > 0) return false;
      unreadable.push({ partition, startOffset: range.start, endOffset: range.end, reason: range.reason });
      this.coverTo(backward ? range.start : range.end);
      return true;
    };

    for (const batch of batches) {
      if (pacer.due) await pacer.rest();
      costBytes += batch.length;
      if (maxTimestampOf(batch) < filter.from) continue;
      const inBatch = await BatchMatches.find(
        batch,
        this.unscanned,
        backward ? Infinity : roomBytes,
        this.plan,
      );
      costBytes += inBatch.expandedBytes;
      if (backward && !stepOver(inBatch)) return stop();
      for (const match of backward ? inBatch.matches.reverse() : inBatch.matches) {
        if (match.weightBytes > roomBytes && found.length > 0) return stop();
        const isHeld = needsView || match.weightBytes <= this.shareBytes;
        const view = isHeld ? viewOf(partition, inBatch.record(match), maxValueBytes) : undefined;
        found.push({ match, engine, view });
        this.coverTo(backward ? match.offset : match.offset + 1);
        roomBytes -= match.weightBytes;
        if (roomBytes < 0) return stop();
        if (pacer.due) await pacer.rest();
      }
      if (!backward && !stepOver(inBatch)) return stop();
      if (costBytes > MAX_RUN_COST_BYTES) {
        this.coverTo(backward ? baseOffsetOf(batch) : endOffsetOf(batch));
        return stop();
      }
    }
    return stop(true);
  }

  private hold(ahead: Found[]): void {
    this.ahead = ahead;
    this.aheadBytes = sumOf(ahead, ({ match }) => match.weightBytes);
  }

  private coverTo(edge: number): void {
    const { start, end } = this.unscanned;
    this.unscanned[this.plan.backward ? "end" : "start"] = Math.min(Math.max(edge, start), end);
  }
}

import { countBetween } from "../../topics/gaps";
import { Reader } from "../sources/reader";
import type { Source } from "../sources/source";
import { Lane, type RecordTraits } from "./lane";
import type { StoredPartition } from "./stored-state";

export interface TrackPlan {
  readonly priorityCount: number;
  /** Limits and priorities need every ready message counted. */
  readonly isTallied: boolean;
  /** Someone may ask for its count, so it is tallied too where offsets would not tell. */
  readonly isShown: boolean;
  readonly traits: RecordTraits;
}

/** A queue's progress in one partition: a lane for each priority, and the tally that runs ahead of them. */
export class Track {
  readonly lanes: Lane[];
  /** Until the first count is complete, a message with a higher priority may lie ahead. */
  isCounting: boolean;
  /** As of the last `refresh`. */
  isInDoubt = false;
  private tally: Reader | undefined;
  private doubtfulBelow: number;

  /** With `wasConsumed`, all that the partition holds now may have been delivered. */
  constructor(
    readonly source: Source,
    private readonly plan: TrackPlan,
    stored: StoredPartition,
    private wasConsumed: boolean,
  ) {
    this.doubtfulBelow = stored.doubtfulBelow;
    this.lanes = stored.lanes.map((lane, at) => new Lane(source, at, plan.traits, lane));
    if (plan.isTallied) this.startTally();
    this.isCounting = plan.priorityCount > 1;
  }

  /** The offsets that the tally has yet to reach. */
  get untallied(): number {
    return this.tally ? countBetween(this.source.gaps, this.tally.offset, this.source.endOffset) : 0;
  }

  /** Whether its count of what lies below `offset` is still an estimate. */
  isEstimatedBelow(offset: number): boolean {
    return this.isCounting || (this.source.isSparse && (this.tally?.offset ?? offset) < offset);
  }

  get hasUnknownDoubts(): boolean {
    return this.wasConsumed;
  }

  /** Takes in what has been committed. */
  refresh(): void {
    const { source } = this;
    source.refresh();
    if (source.isSparse && this.plan.isShown && !this.tally) this.startTally();
    const { tally } = this;
    this.isInDoubt = source.isInDoubt;
    if (!source.isKnown) return;
    if (this.wasConsumed) this.doubtfulBelow = source.endOffset;
    this.wasConsumed = false;
    if (this.lowestNext < source.startOffset) this.skipDeleted();
    if (tally) this.count(tally);
    for (const lane of this.lanes) {
      lane.doubtfulBelow = this.doubtfulBelow;
      lane.follow(tally?.offset ?? source.endOffset);
    }
  }

  /** After the queue has done what it could. */
  rest(isConsumed: boolean): void {
    const { source } = this;
    source.hot.dropBefore(isConsumed ? this.lowestNext : Number.POSITIVE_INFINITY);
    if (source.isKnown) for (const lane of this.lanes) lane.freshFrom = source.endOffset;
  }

  purge(): void {
    const { endOffset } = this.source;
    this.source.problem = undefined;
    for (const lane of this.lanes) lane.purge(endOffset);
    this.tally?.rewind(endOffset);
  }

  shed(): void {
    this.source.hot.dropBefore(Number.POSITIVE_INFINITY);
    this.tally?.rewind(this.tally.offset);
    for (const lane of this.lanes) lane.shed();
  }

  toStored(): StoredPartition {
    return {
      lanes: this.lanes.map((lane) => lane.toStored()),
      doubtfulBelow: this.doubtfulBelow,
      epoch: this.source.epoch,
    };
  }

  /** Whether it has taken, read or counted anything from there on. */
  hasPassed(offset: number): boolean {
    const isPast = ({ next, limit }: Lane): boolean => Math.max(next, limit) > offset;
    return this.lanes.some(isPast) || this.doubtfulBelow > offset;
  }

  private get lowestNext(): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (const { next } of this.lanes) lowest = Math.min(lowest, next);
    return lowest;
  }

  private startTally(): void {
    for (const lane of this.lanes) {
      lane.isTallied = true;
      lane.restartAt(lane.next, { recounts: true });
    }
    this.tally = new Reader(this.source, this.lowestNext);
  }

  private count(tally: Reader): void {
    const { priorityOf } = this.plan.traits;
    const { endOffset } = this.source;
    for (let record = tally.step(endOffset); record; record = tally.step(endOffset)) {
      (this.lanes[priorityOf ? priorityOf(record) : 0] as Lane).count(
        record.offset,
        Math.max(0, record.valueLength),
      );
    }
    if (tally.offset >= endOffset) this.isCounting = false;
  }

  /** Only a deletion by hand, or the loss of a `memory` span, takes what a queue holds. */
  private skipDeleted(): void {
    const { startOffset } = this.source;
    for (const lane of this.lanes) lane.restartAt(Math.max(lane.next, startOffset), { recounts: true });
    this.tally?.rewind(this.lowestNext);
  }
}

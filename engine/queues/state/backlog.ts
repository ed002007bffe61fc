import type { RecordCursor } from "../../records/record-cursor";
import type { Partition, Topic } from "../../topics/types";
import type { QueueContext } from "../context";
import type { Definition } from "../definitions";
import { Source } from "../sources/source";
import type { QueueKind, QueueStatus } from "../types";
import type { Lane } from "./lane";
import type { Message } from "./message";
import type { Reuse } from "./reuse";
import { NEW_STATE, type StoredState, storedPartitionOf } from "./stored-state";
import { Track, type TrackPlan } from "./track";

/** A partition keeps its turn for this many looks, so that its reads are used up. */
const LOOKS_PER_TURN = 256;

export interface BacklogOwner {
  wake(): void;
  onLost(): void;
  /** The queue has passed offsets that other messages have now, or will have. */
  onReuse(reuse: Reuse): void;
}

/** A queue's messages in all its partitions, and which is next. */
export class Backlog {
  readonly tracks: Track[] = [];
  private readonly plan: TrackPlan;
  private turn = 0;
  private looks = 0;
  /** No lane above it has a ready message. */
  private topPriority = 0;

  constructor(
    private readonly context: QueueContext,
    private readonly queue: Definition,
    private readonly topic: Topic,
    kind: QueueKind,
    private readonly owner: BacklogOwner,
    stored: StoredState,
  ) {
    const { maxPriority = 0, maxLength, maxBytes, messageTtlMs = Number.POSITIVE_INFINITY } = queue.rules;
    const priorityOf = (record: RecordCursor): number =>
      Math.max(0, Math.min(maxPriority, kind.priorityOf?.(record) ?? 0));
    const deadlineOf = (record: RecordCursor): number => {
      const ttlMs = Math.min(messageTtlMs, kind.ttlMsOf?.(record) ?? messageTtlMs);
      // A record with no timestamp ages from the queue's own start.
      const since = record.timestamp > 0 ? record.timestamp : queue.createdAt;
      return ttlMs === Number.POSITIVE_INFINITY ? 0 : since + ttlMs;
    };
    this.plan = {
      priorityCount: maxPriority + 1,
      isTallied: maxPriority > 0 || maxLength !== undefined || maxBytes !== undefined,
      isShown: !kind.isIncidental,
      traits: {
        priorityOf: maxPriority > 0 ? priorityOf : undefined,
        deadlineOf: kind.ttlMsOf || Number.isFinite(messageTtlMs) ? deadlineOf : undefined,
        onLost: () => owner.onLost(),
      },
    };
    this.addTracks(stored);
  }

  get lacksPartitions(): boolean {
    return this.tracks.length < this.topic.partitionCount;
  }

  /** Of those that have been counted. */
  get countedReady(): number {
    return this.sum((lane) => lane.readyCount);
  }

  get readyCount(): number {
    return this.tracks.reduce((sum, { untallied }) => sum + untallied, this.countedReady);
  }

  /** Known only where the queue has limits or priorities. */
  get readyBytes(): number {
    return this.sum((lane) => lane.talliedBytes + lane.returnedBytes);
  }

  get takenCount(): number {
    return this.sum((lane) => lane.takenCount - lane.returnedCount);
  }

  /** Returns what tells whether `readyCount` is still an estimate of what the partitions hold now. */
  followCount(): () => boolean {
    const ends = this.tracks.map(({ source }) => source.endOffset);
    return () => ends.some((end, at) => (this.tracks[at] as Track).isEstimatedBelow(end));
  }

  get oldest(): QueueStatus["oldest"] {
    const oldest: { partition: number; offset: number }[] = [];
    for (const { lanes } of this.tracks) {
      for (const { source, oldestOffset: offset } of lanes)
        if (offset !== undefined) oldest.push({ partition: source.partition.index, offset });
    }
    return oldest;
  }

  get problem(): string | undefined {
    return this.tracks.find(({ source }) => source.problem)?.source.problem;
  }

  refresh(): void {
    if (this.lacksPartitions) this.addTracks(NEW_STATE);
    for (const track of this.tracks) track.refresh();
    this.topPriority = this.plan.priorityCount - 1;
  }

  /** Resolves when it knows of all that was committed before the call. */
  async catchUp(): Promise<void> {
    this.refresh();
    const behind = this.tracks.filter(({ source }) => !source.isKnown || source.mustAsk);
    if (behind.length === 0) return;
    await Promise.all(behind.map(({ source }) => source.catchUp()));
    this.refresh();
  }

  /** Nothing if there is none, or it is being read. */
  peek(needsBytes: boolean): Message | undefined {
    const { tracks } = this;
    if (++this.looks % LOOKS_PER_TURN === 0) this.turn++;
    for (; this.topPriority >= 0; this.topPriority--) {
      let isReading = false;
      for (let step = 0; step < tracks.length; step++) {
        const track = tracks[(this.turn + step) % tracks.length] as Track;
        const lane = track.lanes[this.topPriority] as Lane;
        const message =
          track.isCounting || track.isInDoubt || lane.readyCount === 0 ? undefined : lane.peek(needsBytes);
        if (message) {
          this.turn += step;
          return message;
        }
        isReading ||= track.isCounting || lane.readyCount > 0;
      }
      if (isReading) break;
    }
    return undefined;
  }

  putBack(message: Message): void {
    message.lane.putBack(message);
    this.topPriority = Math.max(this.topPriority, message.lane.priority);
  }

  *unsettled(): Generator<Message> {
    for (const { lanes } of this.tracks) for (const lane of lanes) yield* lane.unsettled();
  }

  priorityOf(record: RecordCursor): number {
    return this.plan.traits.priorityOf?.(record) ?? 0;
  }

  private sum(figureOf: (lane: Lane) => number): number {
    let sum = 0;
    for (const { lanes } of this.tracks) for (const lane of lanes) sum += figureOf(lane);
    return sum;
  }

  private addTracks(stored: StoredState): void {
    const { context, topic, plan } = this;
    for (let index = this.tracks.length; index < topic.partitionCount; index++) {
      const partition = context.topics.partition(topic, index) as Partition;
      const known = storedPartitionOf(stored, this.queue, index);
      const onReuse = (reuse: Reuse): void => {
        if (this.tracks[index]?.hasPassed(reuse.offset)) this.owner.onReuse(reuse);
      };
      const source = new Source(context, partition, this.owner.wake, onReuse, known.epoch);
      this.tracks.push(new Track(source, plan, known, stored.isConsumed));
    }
  }
}

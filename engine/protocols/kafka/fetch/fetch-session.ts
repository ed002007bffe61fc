/**
 * What a consumer has told the broker it reads, so that its next requests name only what changed, and their answers
 * too. The session watches its partitions all the time, and a Fetch looks only at those that were stirred.
 */
import type { Partition, PartitionWatcher } from "../../../topics/types";
import type { RequestContext } from "../context";
import { ERROR } from "../errors";
import type { LongPoll } from "../long-poll";
import type { RequestOf } from "../wire/apis";
import { type Asked, PartitionFetch, type PartitionResult } from "./partition-fetch";
import type { FetchScope } from "./scope";

/** A name of this length takes as much heap as the rest of an entry. */
const NAME_LENGTH_OF_ONE_ENTRY = 256;

const weightOf = (name: string): number => 1 + Math.floor(name.length / NAME_LENGTH_OF_ONE_ENTRY);

class Entry implements PartitionWatcher {
  private watched: Partition | undefined = undefined;
  /** As last sent. No offset is -2, so a new entry is always reported. */
  private highWatermark: number | undefined = -2;
  private lastStableOffset: number | undefined = -2;
  private logStartOffset: number | undefined = -2;

  constructor(
    private readonly session: FetchSession,
    readonly name: string,
    public asked: Asked,
  ) {}

  onPartitionChanged(): void {
    this.session.stir(this);
  }

  /** A name may come to mean another partition, when its topic is made again. */
  watch(partition: Partition | undefined): void {
    if (partition?.id === this.watched?.id) return;
    this.watched?.unwatch(this);
    this.watched = partition;
    partition?.watch(this);
  }

  /** Whether the client has yet to be told of these bounds. */
  noteBounds({ highWatermark, lastStableOffset, logStartOffset }: PartitionResult): boolean {
    const isNews =
      highWatermark !== this.highWatermark ||
      lastStableOffset !== this.lastStableOffset ||
      logStartOffset !== this.logStartOffset;
    this.highWatermark = highWatermark;
    this.lastStableOffset = lastStableOffset;
    this.logStartOffset = logStartOffset;
    return isNews;
  }
}

export class FetchSession {
  /** Of the request that must come next. */
  epoch = 0;
  /** About the number of its partitions. */
  weight = 0;
  usedAt = 0;

  private isOpen = true;
  private readonly topics = new Map<string, Map<number, Entry>>();
  /** Every entry that may have records, an error or new bounds. The first has waited longest. */
  private readonly stirred = new Set<Entry>();

  constructor(
    readonly id: number,
    private readonly longPoll: LongPoll,
  ) {}

  update({ topics, forgottenTopics }: RequestOf<"Fetch">): void {
    for (const { name, partitions } of topics) for (const asked of partitions) this.put(name, asked);
    for (const { name, partitions } of forgottenTopics)
      for (const index of partitions) this.forget(name, index);
  }

  stir(entry: Entry): void {
    this.stirred.add(entry);
    this.longPoll.onPartitionChanged();
  }

  scope(context: RequestContext, isolationLevel: number): FetchScope {
    const looked = new Map<Entry, PartitionFetch>();
    const fetches: PartitionFetch[] = [];
    return {
      candidates: () => {
        for (const entry of this.stirred) {
          if (looked.has(entry)) continue;
          const fetch = new PartitionFetch(context, entry.name, entry.asked, isolationLevel);
          if (this.isOpen) entry.watch(fetch.partition);
          looked.set(entry, fetch);
          fetches.push(fetch);
        }
        this.stirred.clear();
        return fetches;
      },
      wait: (timeoutMs) => this.longPoll.wait([], timeoutMs),
      finish: () => ({ sessionId: this.isOpen ? this.id : 0, topics: this.report(looked) }),
    };
  }

  close(): void {
    this.isOpen = false;
    for (const entries of this.topics.values()) for (const entry of entries.values()) entry.watch(undefined);
  }

  private report(
    looked: ReadonlyMap<Entry, PartitionFetch>,
  ): { name: string; partitions: PartitionResult[] }[] {
    const topics = new Map<string, PartitionResult[]>();
    const served: Entry[] = [];
    for (const [entry, fetch] of looked) {
      const result = fetch.finish();
      const hasRecords = (result.records?.length ?? 0) > 0;
      const needsAction = result.errorCode !== ERROR.NONE || fetch.isUrgent;
      // Until the client moves its offset on, it gets the same again.
      if (hasRecords) served.push(entry);
      else if (needsAction || fetch.isBehind) this.stirred.add(entry);
      if (!entry.noteBounds(result) && !hasRecords && !needsAction) continue;
      const results = topics.get(entry.name);
      if (results) results.push(result);
      else topics.set(entry.name, [result]);
    }
    // Those that got nothing go first next time, so that one busy partition starves no other.
    for (const entry of served) {
      this.stirred.delete(entry);
      this.stirred.add(entry);
    }
    return [...topics].map(([name, partitions]) => ({ name, partitions }));
  }

  private put(name: string, asked: Asked): void {
    const entries = this.topics.get(name) ?? new Map<number, Entry>();
    let entry = entries.get(asked.index);
    if (entry) {
      entry.asked = asked;
    } else {
      entry = new Entry(this, name, asked);
      this.topics.set(name, entries.set(asked.index, entry));
      this.weight += weightOf(name);
    }
    this.stirred.add(entry);
  }

  private forget(name: string, index: number): void {
    const entries = this.topics.get(name);
    const entry = entries?.get(index);
    if (!entries || !entry) return;
    entries.delete(index);
    if (entries.size === 0) this.topics.delete(name);
    entry.watch(undefined);
    this.stirred.delete(entry);
    this.weight -= weightOf(name);
  }
}

/**
 * Duplicate detection by a message's `id` header, across a topic's partitions. The ids are in the stored
 * messages, so they are as durable as those are: a topic's window is read back from its log at first use.
 * In a cluster the leader of partition 0 owns the window, and takes all the topic's publishes that have ids.
 */
import { BrokerError } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { Pacer } from "../../common/pacer";
import { forEachConcurrently } from "../../common/serial";
import { buildBatchAs } from "../../records/build-batch";
import type { NewRecord } from "../../records/record";
import { WRITER } from "../../records/writer";
import { type Routing, requireLeadership, termOf } from "../routing/leader-method";
import type { Partition, Protocol, Topic } from "../types";
import { idOf, type StoredIds } from "./stored-ids";
import { type Claim, ownerOf, WindowFences } from "./window-fences";

/** For the whole node; about 100 bytes each. */
const MAX_IDS = 5_000_000;
const LOADS_AT_ONCE = 8;

export interface PublishOutcome {
  baseOffset: number;
  count: number;
  duplicates: number;
}

interface Window {
  readonly topic: Topic;
  readonly claim: Claim;
  readonly lengthMs: number;
  readonly partitionCount: number;
  readonly storedAt: Map<string, number>;
  readonly byAge: Fifo<StoredIds>;
  /** A repeat is not acknowledged until its original is, and is stored itself if that fails. */
  readonly inFlight: Map<string, Promise<unknown>>;
  loading: Promise<void> | undefined;
}

export class DuplicateFilter {
  private readonly windows = new Map<number, Window>();
  private readonly fences: WindowFences;
  private idCount = 0;
  private generation = 0;

  constructor(
    private readonly routing: Routing,
    private readonly now: () => number,
  ) {
    this.fences = new WindowFences(routing, now);
  }

  /** One attempt, on the owner of the topic's window. */
  async publish(
    partition: Partition,
    records: readonly NewRecord[],
    protocol: Protocol,
  ): Promise<PublishOutcome> {
    const ids = records.map(idOf);
    let window = this.windowOf(partition.topic);
    for (let wait = this.blocker(window, ids); wait; wait = this.blocker(window, ids)) {
      await wait;
      window = this.windowOf(partition.topic);
    }

    const now = this.now();
    const freshIds = new Set<string>();
    const fresh = records.filter((_, at) => {
      const id = ids[at];
      if (id === undefined) return true;
      const isRepeat = freshIds.has(id) || (window.storedAt.get(id) ?? -Infinity) > now - window.lengthMs;
      if (!isRepeat) freshIds.add(id);
      return !isRepeat;
    });
    const duplicates = records.length - fresh.length;
    if (fresh.length === 0) {
      const baseOffset = await this.fences.highWatermarkOf(partition, window.claim, protocol);
      return { baseOffset, count: 0, duplicates };
    }
    if (this.idCount + freshIds.size > MAX_IDS) {
      throw new BrokerError(
        "INVALID_RECORD",
        `The node already remembers ${MAX_IDS} message ids, its limit. Shorten a dedupWindowMs, or wait.`,
      );
    }

    const stored = this.fences.append(
      partition,
      window.claim,
      buildBatchAs(WRITER[protocol], fresh),
      protocol,
    );
    const settled = stored
      .then(
        () => this.remember(window, [...freshIds], now),
        (error) => {
          // The batch may commit all the same, so only the logs can tell.
          if (!(error instanceof BrokerError) || error.code === "OUTCOME_UNKNOWN") this.drop(window);
        },
      )
      .then(() => {
        for (const id of freshIds) window.inFlight.delete(id);
      });
    for (const id of freshIds) window.inFlight.set(id, settled);
    return { baseOffset: await stored, count: fresh.length, duplicates };
  }

  /** Runs every few seconds. */
  async sweep(): Promise<void> {
    this.fences.sweep();
    const pacer = new Pacer();
    for (const window of this.windows.values()) {
      const { topic, storedAt, byAge, lengthMs } = window;
      if (topic.deleted || !this.isCurrent(window)) this.drop(window);
      for (let oldest = byAge.at(0); oldest && oldest.time <= this.now() - lengthMs; oldest = byAge.at(0)) {
        byAge.shift();
        this.idCount -= storedAt.size;
        for (const id of oldest.ids) if (storedAt.get(id) === oldest.time) storedAt.delete(id);
        this.idCount += storedAt.size;
        if (pacer.due) await pacer.rest();
      }
      if (storedAt.size === 0 && window.inFlight.size === 0 && !window.loading) this.drop(window);
    }
  }

  private blocker(window: Window, ids: readonly (string | undefined)[]): Promise<unknown> | undefined {
    const busyId = ids.find((id) => id !== undefined && window.inFlight.has(id));
    return busyId === undefined ? window.loading : window.inFlight.get(busyId);
  }

  private isCurrent({ topic, lengthMs, partitionCount, claim }: Window): boolean {
    return (
      topic.settings.dedupWindowMs === lengthMs &&
      topic.partitionCount === partitionCount &&
      termOf(ownerOf(this.routing, topic)) === claim.term
    );
  }

  private windowOf(topic: Topic): Window {
    const owner = ownerOf(this.routing, topic);
    requireLeadership(owner);
    const known = this.windows.get(topic.id);
    if (known && this.isCurrent(known)) return known;
    if (known) this.drop(known);
    const window: Window = {
      topic,
      claim: { term: termOf(owner), generation: ++this.generation },
      lengthMs: topic.settings.dedupWindowMs,
      partitionCount: topic.partitionCount,
      storedAt: new Map(),
      byAge: new Fifo(),
      inFlight: new Map(),
      loading: undefined,
    };
    this.windows.set(topic.id, window);
    window.loading = this.load(window).then(
      () => {
        window.loading = undefined;
      },
      (error) => {
        this.drop(window);
        throw error;
      },
    );
    return window;
  }

  private async load(window: Window): Promise<void> {
    const { topic, claim, lengthMs } = window;
    const found: StoredIds[] = [];
    await forEachConcurrently(Array(topic.partitionCount).keys(), LOADS_AT_ONCE, async (index) => {
      const partition = this.routing.topics.partition(topic, index) as Partition;
      for await (const stored of this.fences.load(partition, claim, lengthMs)) found.push(stored);
    });
    for (const { time, ids } of found.sort((a, b) => a.time - b.time)) this.remember(window, ids, time);
  }

  private remember(window: Window, ids: readonly string[], time: number): void {
    if (ids.length === 0 || this.windows.get(window.topic.id) !== window) return;
    this.idCount -= window.storedAt.size;
    for (const id of ids) window.storedAt.set(id, time);
    this.idCount += window.storedAt.size;
    window.byAge.push({ time, ids });
  }

  private drop(window: Window): void {
    if (this.windows.get(window.topic.id) !== window) return;
    this.windows.delete(window.topic.id);
    this.idCount -= window.storedAt.size;
    window.storedAt.clear();
  }
}

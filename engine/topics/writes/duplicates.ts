/**
 * Duplicate detection by a message's `id` header, across a topic's partitions. The ids are in the stored
 * messages, so they are as durable as those are: a topic's window is read back from its log at first use.
 */
import { createHash } from "node:crypto";
import { BrokerError, hasCode } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { Pacer } from "../../common/pacer";
import { baseOffsetOf, producerIdOf } from "../../records/batch-header";
import { recordsOf } from "../../records/read-records";
import { ID_HEADER, type NewRecord } from "../../records/record";
import type { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import { offsetAppendedAt, readableBatchesOf } from "../partition-reads";
import type { Protocol } from "../types";
import { appendRecords } from "./publish";

/** For the whole node; about 100 bytes each. */
const MAX_IDS = 5_000_000;
const MAX_PLAIN_ID_BYTES = 40;

export interface PublishOutcome {
  baseOffset: number;
  count: number;
  duplicates: number;
}

interface Window {
  readonly topic: TopicRow;
  readonly lengthMs: number;
  readonly storedAt: Map<string, number>;
  readonly byAge: Fifo<{ readonly time: number; readonly ids: readonly string[] }>;
  /** A repeat is not acknowledged until its original is, and is stored itself if that fails. */
  readonly inFlight: Map<string, Promise<unknown>>;
  loading: Promise<void> | undefined;
}

function idOf({ headers }: NewRecord): string | undefined {
  const id = headers.findLast(({ key }) => key === ID_HEADER)?.value;
  if (!id) return undefined;
  // A digest in hex is longer than any plain id, so the two kinds never meet.
  return id.length <= MAX_PLAIN_ID_BYTES
    ? id.toString("latin1")
    : createHash("sha256").update(id).digest("hex");
}

export class DuplicateFilter {
  private readonly windows = new Map<number, Window>();
  private idCount = 0;

  constructor(private readonly now: () => number) {}

  async publish(
    partition: LocalPartition,
    records: readonly NewRecord[],
    protocol: Protocol,
  ): Promise<PublishOutcome> {
    const ids = partition.topic.settings.dedupWindowMs > 0 ? records.map(idOf) : [];
    if (ids.every((id) => id === undefined)) {
      return {
        baseOffset: await appendRecords(partition, records, protocol),
        count: records.length,
        duplicates: 0,
      };
    }
    let window = this.windowOf(partition);
    for (let wait = this.blocker(window, ids); wait; wait = this.blocker(window, ids)) {
      await wait;
      window = this.windowOf(partition);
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
    if (fresh.length === 0) return { baseOffset: partition.highWatermark, count: 0, duplicates };
    if (this.idCount + freshIds.size > MAX_IDS) {
      throw new BrokerError(
        "INVALID_RECORD",
        `The node already remembers ${MAX_IDS} message ids, its limit. Shorten a dedupWindowMs, or wait.`,
      );
    }

    const stored = appendRecords(partition, fresh, protocol);
    const settled = stored
      .then(
        () => this.remember(window, [...freshIds], now),
        () => {},
      )
      .then(() => {
        for (const id of freshIds) window.inFlight.delete(id);
      });
    for (const id of freshIds) window.inFlight.set(id, settled);
    return { baseOffset: await stored, count: fresh.length, duplicates };
  }

  /** Runs every few seconds. */
  async sweep(): Promise<void> {
    const pacer = new Pacer();
    for (const window of this.windows.values()) {
      const { topic, storedAt, byAge, lengthMs } = window;
      if (topic.deleted || topic.settings.dedupWindowMs !== lengthMs) this.drop(window);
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

  private windowOf({ topic, host }: LocalPartition): Window {
    const known = this.windows.get(topic.id);
    const lengthMs = topic.settings.dedupWindowMs;
    if (known?.lengthMs === lengthMs) return known;
    if (known) this.drop(known);
    const window: Window = {
      topic,
      lengthMs,
      storedAt: new Map(),
      byAge: new Fifo(),
      inFlight: new Map(),
      loading: undefined,
    };
    this.windows.set(topic.id, window);
    window.loading = this.load(window, LocalPartition.allOf(host, topic)).then(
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

  private async load(window: Window, partitions: readonly LocalPartition[]): Promise<void> {
    const found: { time: number; ids: string[] }[] = [];
    const pacer = new Pacer();
    for (const partition of partitions) {
      const from = await offsetAppendedAt(partition, this.now() - window.lengthMs);
      const timeOf = appendTimesOf(partition);
      for await (const batch of readableBatchesOf(partition, from)) {
        if (producerIdOf(batch) >= 0) continue;
        const records = await recordsOf(batch).catch((error) => {
          if (hasCode(error, "CORRUPT_BATCH")) return [];
          throw error;
        });
        const ids = records.map(idOf).filter((id) => id !== undefined);
        if (ids.length > 0) found.push({ time: await timeOf(baseOffsetOf(batch)), ids });
        if (pacer.due) await pacer.rest();
      }
    }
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

/** Looks up rising offsets, a page of the index at a time. */
function appendTimesOf(partition: LocalPartition): (baseOffset: number) => Promise<number> {
  let page = new Map<number, number>();
  return async (baseOffset) => {
    if (!page.has(baseOffset)) {
      const span = partition.spans.find(({ endOffset }) => endOffset > baseOffset);
      const entries = (await span?.log.entries(baseOffset, 512)) ?? [];
      page = new Map(entries.map((entry) => [entry.baseOffset, entry.appendedAt]));
    }
    return page.get(baseOffset) ?? 0;
  };
}

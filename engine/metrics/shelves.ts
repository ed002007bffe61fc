/** Every timeline that a node keeps, by kind and key. Each kind has room for a fixed number. */
import { FINE_STEPS, LAG_STEPS } from "./ranges";
import { Layout, Timeline } from "./timeline";

/** Messages in and out, bytes in and out, then the ack latency's p50 and p99 in milliseconds. */
export const TRAFFIC = new Layout(FINE_STEPS, ["sum", "sum", "sum", "sum", "last", "last"]);
/** Bytes: free on the disk, then used by `kv` and by `segment`. */
const SPACE = new Layout(FINE_STEPS, ["last", "last", "last"]);
/** Messages: the lag, then those that arrived and those that were consumed. */
const LAG = new Layout(LAG_STEPS, ["peak", "sum", "sum"]);

export const MAX_TOPIC_TIMELINES = 512;
export const MAX_LAG_TIMELINES = 10_000;
/** A timeline with no sample for this long is no longer being recorded. */
const DORMANT_SECONDS = 60;

export class Shelf {
  readonly timelines = new Map<string, Timeline>();
  /** Those that have gone since the last save, and that the file still has. */
  readonly removedKeys: string[] = [];
  private crowdedAtSecond = Number.NEGATIVE_INFINITY;

  constructor(
    readonly layout: Layout,
    private readonly capacity: number,
  ) {}

  /** Undefined if the key has none, and all that there is room for are being recorded. */
  open(key: string, nowSecond: number): Timeline | undefined {
    const known = this.timelines.get(key);
    if (known) known.lastSecond = nowSecond;
    if (known || !this.makeRoom(nowSecond)) return known;
    const timeline = new Timeline(this.layout, nowSecond);
    this.timelines.set(key, timeline);
    return timeline;
  }

  restore(key: string, saved: Timeline): void {
    const live = this.timelines.get(key);
    if (live) live.continueFrom(saved);
    else if (this.timelines.size < this.capacity) this.timelines.set(key, saved);
    else this.removedKeys.push(key);
  }

  remove(key: string): void {
    if (this.timelines.get(key)?.isSaved) this.removedKeys.push(key);
    this.timelines.delete(key);
  }

  /**
   * The dormant ones with the shortest record go, so a flood of short-lived names cannot push out a month of
   * history. A tenth go at once, and a vain look is not repeated soon, so that a newcomer costs little.
   */
  private makeRoom(nowSecond: number): boolean {
    if (this.timelines.size < this.capacity) return true;
    if (Math.abs(nowSecond - this.crowdedAtSecond) < DORMANT_SECONDS) return false;
    const dormant = [...this.timelines]
      .filter(([, { lastSecond }]) => Math.abs(nowSecond - lastSecond) > DORMANT_SECONDS)
      .map(([key, { recordedSeconds }]) => ({ key, recordedSeconds }))
      .sort((a, b) => a.recordedSeconds - b.recordedSeconds);
    const batch = Math.ceil(this.capacity / 10);
    if (dormant.length < batch) this.crowdedAtSecond = nowSecond;
    for (const { key } of dormant.slice(0, batch)) this.remove(key);
    return dormant.length > 0;
  }
}

export class Shelves {
  /** Keyed `total`, or by an engine's or a protocol's name. */
  readonly node = new Shelf(TRAFFIC, Number.POSITIVE_INFINITY);
  /** Keyed `ID@CREATED_AT`. */
  readonly topics = new Shelf(TRAFFIC, MAX_TOPIC_TIMELINES);
  /** Keyed `disk`. */
  readonly space = new Shelf(SPACE, 1);
  /** Keyed `group:ID` or `queue:ID`. */
  readonly lags = new Shelf(LAG, MAX_LAG_TIMELINES);
  /** The history file names a kind by its place here. */
  readonly all: readonly Shelf[] = [this.node, this.topics, this.space, this.lags];
}

/**
 * A few figures over time, at the resolution of every range, in one buffer that never grows.
 *
 * Each range is a ring with a slot for each step. The clock picks the slot, so a time at which nothing was
 * recorded has no point. A slot is 32-bit words: the second at which its last sample ended, the seconds that its
 * samples cover, and a float for each figure.
 */

import { sumOf } from "../common/lists";
import { METRICS_RANGES, type MetricsRange, SPAN_SECONDS, type StepSeconds } from "./ranges";

/** How the samples of one step become its point. `last` passes over NaN. */
export type Fold = "sum" | "peak" | "last";

const SLOT_HEAD_WORDS = 2;

interface Ring {
  readonly stepSeconds: number;
  readonly slots: number;
  readonly firstSlot: number;
}

export class Layout {
  readonly rings: Ring[] = [];
  readonly slotWords: number;
  readonly slots: number = 0;

  constructor(
    steps: StepSeconds,
    readonly folds: readonly Fold[],
  ) {
    this.slotWords = SLOT_HEAD_WORDS + folds.length;
    for (const range of METRICS_RANGES) {
      const slots = SPAN_SECONDS[range] / steps[range];
      this.rings.push({ stepSeconds: steps[range], slots, firstSlot: this.slots });
      this.slots += slots;
    }
  }
}

export interface StoredPoint {
  /** Where its last sample ended, in epoch milliseconds. */
  readonly time: number;
  readonly seconds: number;
  /** A view, valid until the next sample. */
  readonly values: Float32Array;
}

export class Timeline {
  readonly words: Uint32Array;
  private readonly floats: Float32Array;
  /** The seconds that samples have ended at since `takeChanges`. */
  private changedFrom = Number.POSITIVE_INFINITY;
  private changedTo = Number.NEGATIVE_INFINITY;
  isSaved = false;

  constructor(
    readonly layout: Layout,
    /** Of the latest sample. */
    public lastSecond = 0,
  ) {
    this.words = new Uint32Array(layout.slots * layout.slotWords);
    this.floats = new Float32Array(this.words.buffer);
  }

  /** A sample that covers `seconds`, which is 0 for one that has only readings. */
  add(endSecond: number, seconds: number, values: ArrayLike<number>): void {
    for (let ring = 0; ring < METRICS_RANGES.length; ring++) this.addTo(ring, endSecond, seconds, values);
  }

  addTo(ring: number, endSecond: number, seconds: number, values: ArrayLike<number>): void {
    const { floats, layout } = this;
    const interval = this.intervalOf(ring, endSecond);
    const at = this.placeOf(ring, interval);
    const isOpen = this.holds(ring, interval);
    this.words[at] = this.lastSecond = endSecond;
    floats[at + 1] = isOpen ? (floats[at + 1] as number) + seconds : seconds;
    for (let field = 0; field < layout.folds.length; field++) {
      const place = at + SLOT_HEAD_WORDS + field;
      const value = values[field] as number;
      floats[place] = isOpen ? folded(layout.folds[field] as Fold, floats[place] as number, value) : value;
    }
    this.changedFrom = Math.min(this.changedFrom, endSecond);
    this.changedTo = Math.max(this.changedTo, endSecond);
  }

  /** Those of the range's last `steps` up to now, oldest first. */
  points(range: MetricsRange, nowSecond: number, steps = Number.POSITIVE_INFINITY): StoredPoint[] {
    const ring = METRICS_RANGES.indexOf(range);
    const last = this.intervalOf(ring, Math.max(nowSecond, this.lastSecond));
    return this.placesIn(ring, last - steps + 1, last).map((at) => this.pointAt(at));
  }

  get recordedSeconds(): number {
    const ring = METRICS_RANGES.indexOf("30d");
    const places = this.placesIn(ring, 0, this.intervalOf(ring, this.lastSecond));
    return sumOf(places, (at) => this.floats[at + 1] as number);
  }

  get hasChanges(): boolean {
    return this.changedFrom <= this.changedTo;
  }

  /** By ring, where in `words` the slots start that have changed since the last call; or all that are in use. */
  takeChanges(which: "changed" | "all"): number[][] {
    const [from, to] = which === "all" ? [0, this.lastSecond] : [this.changedFrom, this.changedTo];
    this.changedFrom = Number.POSITIVE_INFINITY;
    this.changedTo = Number.NEGATIVE_INFINITY;
    this.isSaved = true;
    return this.layout.rings.map((_, ring) =>
      this.placesIn(ring, this.intervalOf(ring, from), this.intervalOf(ring, Math.min(to, this.lastSecond))),
    );
  }

  /** Where to write a saved slot. */
  placeForSaved(ring: number, endSecond: number): number {
    this.lastSecond = Math.max(this.lastSecond, endSecond);
    this.isSaved = true;
    return this.placeOf(ring, this.intervalOf(ring, endSecond));
  }

  /** Puts what an earlier run recorded before what this one has. */
  continueFrom(earlier: Timeline): void {
    const { lastSecond } = this;
    for (const [ring, places] of this.takeChanges("all").entries()) {
      for (const { time, seconds, values } of places.map((at) => this.pointAt(at)))
        earlier.addTo(ring, time / 1000, seconds, values);
    }
    this.words.set(earlier.words);
    [this.changedFrom, this.changedTo, this.lastSecond] = [
      earlier.changedFrom,
      earlier.changedTo,
      lastSecond,
    ];
  }

  private pointAt(at: number): StoredPoint {
    return {
      time: (this.words[at] as number) * 1000,
      seconds: this.floats[at + 1] as number,
      values: this.floats.subarray(at + SLOT_HEAD_WORDS, at + this.layout.slotWords),
    };
  }

  private placesIn(ring: number, firstInterval: number, lastInterval: number): number[] {
    const { slots } = this.layout.rings[ring] as Ring;
    const places: number[] = [];
    for (
      let interval = Math.max(0, firstInterval, lastInterval - slots + 1);
      interval <= lastInterval;
      interval++
    )
      if (this.holds(ring, interval)) places.push(this.placeOf(ring, interval));
    return places;
  }

  /** Its slot may be unused, or be left from an earlier turn of the ring. */
  private holds(ring: number, interval: number): boolean {
    const at = this.placeOf(ring, interval);
    const endSecond = this.words[at] as number;
    return (endSecond > 0 || this.words[at + 1] !== 0) && this.intervalOf(ring, endSecond) === interval;
  }

  private intervalOf(ring: number, endSecond: number): number {
    return Math.ceil(endSecond / (this.layout.rings[ring] as Ring).stepSeconds);
  }

  private placeOf(ring: number, interval: number): number {
    const { firstSlot, slots } = this.layout.rings[ring] as Ring;
    return (firstSlot + (interval % slots)) * this.layout.slotWords;
  }
}

function folded(fold: Fold, before: number, value: number): number {
  if (fold === "sum") return before + value;
  if (fold === "peak") return Math.max(before, value);
  return Number.isNaN(value) ? before : value;
}

/**
 * The recent rates of the busiest topics, in 4 MB however many topics there are.
 *
 * A topic hashes to a set of four slots. It earns credit for each message, and credit halves every second.
 * A topic that finds its set full wears down the credit of the weakest holder, and takes the slot when that
 * is gone (the Misra-Gries idea). So a flood of quiet topics takes turns in one slot and never dislodges a
 * busy one, and a topic's counts are exact for as long as it holds a slot.
 */
import type { Rates } from "./meter";

const SET_BITS = 13;
const WAYS = 4;
const SLOTS = WAYS << SET_BITS;
/** Rates are averaged over this many whole seconds. One more is kept for the running second. */
export const WINDOW_SECONDS = 5;
const KEPT_SECONDS = WINDOW_SECONDS + 1;
/** Each second holds messages and bytes in, then messages and bytes out. */
const FIELDS = 4;
export const IN = 0;
export const OUT = 2;
const NOBODY = -1;

/** Topics that were made together tend to be written together, so neighbours get neighbouring sets. */
function firstSlotOf(topicId: number): number {
  const turn = Math.imul(topicId >>> SET_BITS, 0x9e3779b1) >>> (32 - SET_BITS);
  return ((topicId + turn) & ((1 << SET_BITS) - 1)) * WAYS;
}

export class RateTable {
  private readonly topicIds = new Float64Array(SLOTS).fill(NOBODY);
  private readonly credits = new Float32Array(SLOTS);
  /** The second up to which a slot's credit and counts have been aged. */
  private readonly agedTo = new Uint32Array(SLOTS);
  private readonly counts = new Float32Array(SLOTS * KEPT_SECONDS * FIELDS);
  private second = 0;
  private ranked: number[] | undefined;

  advance(seconds: number): void {
    this.second += seconds;
    this.ranked = undefined;
  }

  /** Returns the topic's credit: about its messages in the last two seconds. */
  count(topicId: number, direction: typeof IN | typeof OUT, messages: number, bytes: number): number {
    let slot = this.find(topicId);
    if (slot === NOBODY) slot = this.contend(topicId, messages);
    if (slot === NOBODY) return 0;
    const at = this.positionOf(slot, this.second) + direction;
    (this.counts[at] as number) += messages;
    (this.counts[at + 1] as number) += bytes;
    (this.credits[slot] as number) += messages;
    return this.credits[slot] as number;
  }

  creditOf(topicId: number): number {
    const slot = this.find(topicId);
    return slot === NOBODY ? 0 : (this.credits[slot] as number);
  }

  ratesOf(topicId: number): Rates {
    const slot = this.find(topicId);
    const rate = (field: number): number => (slot === NOBODY ? 0 : this.sum(slot, field) / WINDOW_SECONDS);
    return { messagesIn: rate(IN), messagesOut: rate(OUT), bytesIn: rate(IN + 1), bytesOut: rate(OUT + 1) };
  }

  /** The ids of the topics with traffic, by messages in and out, busiest first. Worked out once a second. */
  ranking(): readonly number[] {
    if (this.ranked) return this.ranked;
    // A count and its slot share one number, so that the native sort needs no comparator.
    const keys: number[] = [];
    for (let slot = 0; slot < SLOTS; slot++) {
      if (this.topicIds[slot] === NOBODY || this.second - (this.agedTo[slot] as number) > WINDOW_SECONDS)
        continue;
      this.age(slot);
      const messages = this.sum(slot, IN) + this.sum(slot, OUT);
      // Under an even flood every slot has changed hands within the second, and has no whole second to show.
      const running = this.positionOf(slot, this.second);
      if (messages > 0 || this.counts[running + IN] || this.counts[running + OUT])
        keys.push(messages * SLOTS + slot);
    }
    this.ranked = [];
    for (const key of new Float64Array(keys).sort().reverse())
      this.ranked.push(this.topicIds[key % SLOTS] as number);
    return this.ranked;
  }

  forget(topicId: number): void {
    const slot = this.find(topicId);
    if (slot !== NOBODY) this.assign(slot, NOBODY);
  }

  /** The slot that it returns is aged. */
  private find(topicId: number): number {
    const first = firstSlotOf(topicId);
    for (let slot = first; slot < first + WAYS; slot++) {
      if (this.topicIds[slot] !== topicId) continue;
      this.age(slot);
      return slot;
    }
    return NOBODY;
  }

  private contend(topicId: number, messages: number): number {
    const first = firstSlotOf(topicId);
    let weakest = first;
    for (let slot = first; slot < first + WAYS; slot++) {
      this.age(slot);
      if ((this.credits[slot] as number) < (this.credits[weakest] as number)) weakest = slot;
    }
    (this.credits[weakest] as number) -= messages;
    if ((this.credits[weakest] as number) >= 0) return NOBODY;
    this.assign(weakest, topicId);
    return weakest;
  }

  private assign(slot: number, topicId: number): void {
    this.topicIds[slot] = topicId;
    this.credits[slot] = 0;
    this.zero(this.positionOf(slot, 0), KEPT_SECONDS * FIELDS);
  }

  /** Slots age when they are touched, so that a second's end costs nothing. */
  private age(slot: number): void {
    const elapsed = this.second - (this.agedTo[slot] as number);
    if (elapsed === 0) return;
    this.agedTo[slot] = this.second;
    (this.credits[slot] as number) /= 1 << Math.min(elapsed, 30);
    for (let back = Math.min(elapsed, KEPT_SECONDS) - 1; back >= 0; back--) {
      this.zero(this.positionOf(slot, this.second - back), FIELDS);
    }
  }

  /** For so few, a loop beats `fill`. */
  private zero(start: number, length: number): void {
    for (let at = start; at < start + length; at++) this.counts[at] = 0;
  }

  private sum(slot: number, field: number): number {
    let total = 0;
    for (let ahead = 1; ahead < KEPT_SECONDS; ahead++) {
      total += this.counts[this.positionOf(slot, this.second + ahead) + field] as number;
    }
    return total;
  }

  private positionOf(slot: number, second: number): number {
    return (slot * KEPT_SECONDS + (second % KEPT_SECONDS)) * FIELDS;
  }
}

import { firstIndexWhere } from "../../../../common/search";

export interface Hand {
  /** What its member holds apart from this deal. */
  readonly otherLoad: number;
  /** Of this deal's items. */
  held: number[];
}

/**
 * Gives each item to one hand, so that loads come out as even as they can, and moves as few as that allows.
 * A hand gets its new items as one run, in the order given. Returns whether any item changed hands.
 */
export function deal(items: readonly number[], hands: readonly Hand[]): boolean {
  const quotas = quotasOf(items.length, hands);
  if (hands.every(({ held }, at) => held.length === quotas[at])) return false;
  const kept = new Set<number>();
  for (const [at, hand] of hands.entries()) {
    hand.held = hand.held.slice(0, quotas[at]);
    for (const item of hand.held) kept.add(item);
  }
  const free = items.filter((item) => !kept.has(item));
  let next = 0;
  for (const [at, { held }] of hands.entries()) {
    while (held.length < (quotas[at] as number)) held.push(free[next++] as number);
  }
  return true;
}

/** Fills all hands to one level. What is left over goes first to those that hold more already. */
function quotasOf(count: number, hands: readonly Hand[]): number[] {
  const needed = (level: number): number =>
    hands.reduce((sum, { otherLoad }) => sum + Math.max(0, level - otherLoad), 0);
  const highest = hands.reduce((most, { otherLoad }) => Math.max(most, otherLoad), 0) + count;
  const level = firstIndexWhere(highest + 1, (each) => needed(each) > count) - 1;
  const quotas = hands.map(({ otherLoad }) => Math.max(0, level - otherLoad));
  let spare = count - needed(level);
  for (const wantsHolder of [true, false]) {
    for (const [at, { otherLoad, held }] of hands.entries()) {
      const share = level - otherLoad;
      if (spare === 0 || share < 0 || held.length > share !== wantsHolder) continue;
      quotas[at] = share + 1;
      spare--;
    }
  }
  return quotas;
}

import { SKIPPED_OFFSETS } from "../restore/lost-tail";

/** How many of so many offsets in a row held messages. The jump after a restore or a forced election held none. */
export function messagesIn(gap: number): number {
  const jumps = Math.round(gap / SKIPPED_OFFSETS);
  const rest = Math.max(0, gap - jumps * SKIPPED_OFFSETS);
  // An election's jump has no fixed size, so what lay beside it cannot be told.
  return jumps > 0 && rest > SKIPPED_OFFSETS / 100 ? 0 : rest;
}

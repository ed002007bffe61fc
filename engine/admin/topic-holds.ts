/** Who keeps a topic's messages from being removed. */

import { within } from "../common/patience";
import { forEachConcurrently } from "../common/serial";
import { countBetween, countIn, gapsOf } from "../topics/gaps";
import type { Partition, Topic, Topics } from "../topics/types";
import type { Sight } from "./gate/sight";
import type { HoldView, PartitionView } from "./types";

const MAX_HOLDERS = 20;
const PARTITIONS_AT_ONCE = 16;
const PATIENCE_MS = 1_000;

export async function holdViewsOf(
  topics: Topics,
  topic: Topic,
  partitions: readonly PartitionView[],
): Promise<HoldView[] | null> {
  const owed = new Map<string, number>();
  let isKnown = true;
  const counting = forEachConcurrently(partitions, PARTITIONS_AT_ONCE, async (view) => {
    if (!view.available || view.startOffset >= view.highWatermark || !isKnown) return;
    for (const { holder, offset, spare = [] } of await topics.holdsOf(
      topics.partition(topic, view.id) as Partition,
    )) {
      const from = Math.max(offset, view.startOffset);
      const gaps = gapsOf(view);
      const messages =
        countBetween(gaps, from, view.highWatermark) - countIn(spare, gaps, from, view.highWatermark);
      if (messages > 0) owed.set(holder, (owed.get(holder) ?? 0) + messages);
    }
  }).catch(() => {
    isKnown = false;
  });
  if (!(await within(PATIENCE_MS, counting))) isKnown = false;
  if (!isKnown) return null;
  return Array.from(owed, ([holder, messages]) => ({ holder, messages }))
    .sort((a, b) => b.messages - a.messages)
    .slice(0, MAX_HOLDERS);
}

/** A queue has its topic's name, but a session's client id is its user's business. */
export const holderSeenBy = (sight: Sight, holder: string): string =>
  holder.startsWith("MQTT session ") && !sight.isTotal ? "MQTT sessions" : holder;

export function holdsSeenBy(sight: Sight, holds: readonly HoldView[]): HoldView[] {
  const merged = new Map<string, HoldView>();
  // The one that is owed most comes first, and stands for the others.
  for (const hold of holds) {
    const holder = holderSeenBy(sight, hold.holder);
    if (!merged.has(holder)) merged.set(holder, { ...hold, holder });
  }
  return [...merged.values()];
}

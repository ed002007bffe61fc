/** What to tell a user about a topic's storage. */
import { defaultMinIsr, MAX_AUTO_REPLICAS } from "../cluster/group-state";
import { hasLocalRetention } from "../topics/mirror-settings";
import type { TopicPlan } from "../topics/types";
import { replicaCountOf } from "./planned-view";
import type { TopicView, TrafficPoint } from "./types";

export const HINT_WINDOW_SECONDS = 60;
const BUSY_SECONDS = 45;
const BUSY_MESSAGES_PER_SECOND = 1000;
const BUSY_BYTES_PER_SECOND = 1024 * 1024;

const SEGMENT_GAINS = "On segment it would have files of its own, which are faster to read and to expire.";

/** For a `kv` topic, given a point for each of its last `HINT_WINDOW_SECONDS`. */
export function busyKvHint(recent: readonly TrafficPoint[]): string | null {
  const busy = recent.filter(
    ({ messagesIn, bytesIn }) => messagesIn >= BUSY_MESSAGES_PER_SECOND || bytesIn >= BUSY_BYTES_PER_SECOND,
  );
  if (busy.length < BUSY_SECONDS) return null;
  return `This topic stays busy. ${SEGMENT_GAINS}`;
}

const LARGE_MESSAGES = 1_000_000;
const LARGE_BYTES = 1024 ** 3;

/** Estimated counts are left out: a queue or a compacted topic may hold few of its offsets. */
export function largeKvHint(
  topic: Pick<TopicView, "storage" | "messages" | "messagesEstimated" | "bytes">,
): string | null {
  const isLarge =
    topic.bytes >= LARGE_BYTES || (topic.messages >= LARGE_MESSAGES && !topic.messagesEstimated);
  return topic.storage.engine === "kv" && isLarge ? `This topic has grown large. ${SEGMENT_GAINS}` : null;
}

const inMemory = (plan: TopicPlan): boolean => plan.storage.engine === "memory";
const compacted = (plan: TopicPlan): boolean => plan.settings.cleanupPolicy.includes("compact");

/** Each is given when a topic enters the state, not again while it stays there. */
const RISKS: [applies: (plan: TopicPlan) => boolean, warning: string][] = [
  [
    inMemory,
    "New messages will be kept in memory only. A restart loses them, and the oldest go when the memory budget is full.",
  ],
  [
    (plan) => !inMemory(plan) && plan.settings.flush === "interval",
    "Messages will be acknowledged before they are synced. A power cut can lose the last second of them.",
  ],
  [
    (plan) => hasLocalRetention(plan.settings),
    "Older messages will be only in the mirror's bucket. They cannot be read while it is down, and are lost with it.",
  ],
];

/** A new topic is held against what it would get by default. */
function replicaWarnings(before: TopicPlan | undefined, after: TopicPlan, nodeCount: number): string[] {
  const warnings: string[] = [];
  const count = replicaCountOf(after, nodeCount);
  const countBefore = before ? replicaCountOf(before, nodeCount) : Math.min(MAX_AUTO_REPLICAS, nodeCount);
  if (count < countBefore) {
    const risk =
      count === 1
        ? "A partition is offline while its node is down, and its messages go with that node's disk."
        : "Its messages will survive the loss of fewer nodes.";
    warnings.push(
      `Each partition will be on ${count === 1 ? "one node" : `${count} nodes`}, not ${countBefore}. ${risk}`,
    );
  }
  const minIsrOf = (plan: TopicPlan | undefined, replicas: number): number =>
    plan?.settings.minInSyncReplicas || defaultMinIsr(replicas);
  const minIsr = minIsrOf(after, count);
  if (count > 1 && minIsr < minIsrOf(before, countBefore)) {
    warnings.push(
      `While replicas are down, a message will be acknowledged with only ${minIsr} of them holding it.`,
    );
  }
  return warnings;
}

export function uncountedWarnings(partitionCount: number): string[] {
  if (partitionCount <= 0) return [];
  const which = partitionCount === 1 ? "One partition is" : `${partitionCount} partitions are`;
  return [`${which} unavailable and not counted, so more may be removed than is shown.`];
}

const MAX_HOLDERS_NAMED = 5;

function listed(holders: readonly string[]): string {
  const more = holders.length - MAX_HOLDERS_NAMED;
  return new Intl.ListFormat("en").format([
    ...holders.slice(0, MAX_HOLDERS_NAMED),
    ...(more > 0 ? ["others"] : []),
  ]);
}

export const heldWarnings = (holders: readonly string[]): string[] =>
  holders.length === 0
    ? []
    : [`Some messages past this retention will stay while they are owed to ${listed(holders)}.`];

export const owedWarnings = (holders: readonly string[]): string[] =>
  holders.length === 0 ? [] : [`Messages that are still owed to ${listed(holders)} go with the topic.`];

export const ADOPTION_WARNING =
  "This topic belongs to a queue, and will become an ordinary topic for good. It will keep acknowledged " +
  "messages until retention removes them (after 7 days, unless you set it), and stay when the queue is deleted.";

/** `before` is absent for a new topic. */
export function warningsFor(before: TopicPlan | undefined, after: TopicPlan, nodeCount: number): string[] {
  const enters = (applies: (plan: TopicPlan) => boolean): boolean =>
    applies(after) && !(before && applies(before));
  const warnings = RISKS.filter(([applies]) => enters(applies)).map(([, warning]) => warning);
  warnings.push(...replicaWarnings(before, after, nodeCount));
  if (!before) return warnings;
  if (enters((plan) => inMemory(plan) && compacted(plan))) {
    warnings.push(
      "This topic is compacted. A restart loses its newest values and tombstones with the rest of memory, so " +
        "a key falls back to an older value on disk, or to none. A tombstone is acknowledged more slowly, " +
        "since it waits for compaction to remove the value on disk.",
    );
  }
  if (enters((plan) => hasLocalRetention(plan.settings) && plan.storage.engine !== "segment")) {
    warnings.push(
      "Local retention will apply only to the segment files that the topic has now. New messages stay on this node.",
    );
  }
  if (enters(compacted)) {
    warnings.push(
      "Compaction will remove all but the newest message of each key, and messages will need a key.",
    );
  }
  if (after.partitionCount > before.partitionCount) {
    warnings.push(
      "With more partitions a key can move to another, so its new messages lose their order with its old ones.",
    );
  }
  return warnings;
}

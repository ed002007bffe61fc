import type { Topic } from "../types";

/** What a consumer writes to connect, to attach and to acknowledge. */
const CONSUMER_TABLES = new Set(["queue-states", "groups", "mqtt-sessions", "mqtt-subscriptions"]);
/** The rest is for the deletions that its acks allow. */
const CONSUMER_SHARE = 255 / 256;

/**
 * How much of the disk's reserve a topic's writes may take. The broker's own state gets half, and that of
 * consumers nearly all, since a backlog frees its space only when they can drain it.
 */
export function reserveShareOf({ namespace, name }: Topic): number {
  if (namespace !== "internal") return 0;
  return CONSUMER_TABLES.has(name) ? CONSUMER_SHARE : 1 / 2;
}

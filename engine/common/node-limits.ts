/** How many there may be of the things that a node keeps in memory. Each bounds its own kind, not their sum. */
import { BrokerError } from "./errors";

/** A table with shards gives each an equal part. */
export const LIMITS = {
  topics: 5_000_000,
  partitions: 20_000_000,
  queues: 1_000_000,
  "virtual hosts": 100_000,
  "exchanges and bindings": 2_000_000,
  "MQTT sessions": 2_400_000,
  "MQTT subscriptions": 5_000_000,
  "retained messages": 6_000_000,
  "bytes of retained messages": 1.5 * 1024 ** 3,
  "consumer groups": 400_000,
  "transactional ids": 1_600_000,
};

export type Limited = keyof typeof LIMITS;

export const isWithinLimit = (what: Limited, count: number, shardCount = 1): boolean =>
  count * shardCount <= LIMITS[what];

export const limitReached = (what: Limited): BrokerError =>
  new BrokerError("LIMIT_REACHED", `The limit of ${LIMITS[what]} ${what} has been reached`);

/** `count` includes what is to be added. */
export function requireWithinLimit(what: Limited, count: number, shardCount = 1): void {
  if (!isWithinLimit(what, count, shardCount)) throw limitReached(what);
}

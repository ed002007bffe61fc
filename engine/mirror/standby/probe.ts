import { randomUUID } from "node:crypto";
import { BrokerError } from "../../common/errors";
import { type Bucket, KeyTaken } from "../bucket/types";

const RACES = 3;

/** Some services ignore `If-None-Match`, and some check it apart from the write, so that two at once both pass. */
export async function requireConditionalWrites(bucket: Bucket, signal: AbortSignal): Promise<void> {
  const keys = Array.from({ length: RACES }, () => `standby/probes/${randomUUID()}`);
  const wins = (key: string): Promise<boolean> =>
    bucket.put(key, [Buffer.from(key)], { ifAbsent: true, signal }).then(
      () => true,
      (error) => (error instanceof KeyTaken ? false : Promise.reject(error)),
    );
  const hasTwoWinners = async (key: string): Promise<boolean> => {
    // A service may refuse both of a race, as a conflict. The third write then shows whether it works at all.
    const race = await Promise.all([wins(key), wins(key)].map((each) => each.catch(() => false)));
    return [...race, await wins(key)].filter(Boolean).length > 1;
  };
  const outcomes = await Promise.all(keys.map(hasTwoWinners)).finally(() => bucket.delete(keys, { signal }));
  if (!outcomes.includes(true)) return;
  throw new BrokerError(
    "CANNOT_START",
    `The service at ${bucket.url} let two conditional writes (If-None-Match) take one key, so two brokers could serve at once. A standby needs a service that refuses the second`,
  );
}

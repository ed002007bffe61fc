import { randomBytes, randomInt } from "node:crypto";

const REFRESH_INTERVAL_MS = 1000;

export interface BatchShape {
  readonly records: number;
  readonly valueBytes: number;
}

/** Random, so that nothing on the way to the disk gains by compressing them. */
export const randomValues = ({ records, valueBytes }: BatchShape): Buffer[] =>
  Array.from({ length: records }, () => randomBytes(valueBytes));

/** They compress as events do: the names repeat, and the ids do not. */
export const jsonValues = ({ records, valueBytes }: BatchShape): Buffer[] =>
  Array.from({ length: records }, (_, index) => {
    const event = { id: randomBytes(8).toString("hex"), type: "order.created", region: "eu-west", index };
    return Buffer.from(JSON.stringify(event).padEnd(valueBytes).slice(0, valueBytes));
  });

/** Builds again once a second, which keeps the timestamps in pre-encoded requests current. */
export function refreshed<Value>(build: (timestamp: number) => Value): () => Value {
  let builtAt = Date.now();
  let value = build(builtAt);
  return () => {
    const now = Date.now();
    if (now - builtAt >= REFRESH_INTERVAL_MS) {
      builtAt = now;
      value = build(now);
    }
    return value;
  };
}

/** Counted, since thousands of short random names would collide. A broker that outlives a run meets new ones. */
let nextName = randomInt(0x100000, 0xf00000);

/** For topics, queues and clients, so that no cell meets what another has left on a broker. */
export const uniqueName = (): string => `b${(nextName++).toString(16)}`;

/** The topics that last the whole run, and their storage switches. */
import { ENGINE_NAMES, type EngineName } from "../../engine/storage/types";
import type { Random } from "../../engine/testing/random";
import { STALL_MS } from "./ledger";
import type { Run } from "./run";

/** Longer than a stall, so that retention never excuses a loss. */
export const RETENTION_MS = STALL_MS + 30_000;
const SWITCH_PERIOD_MS = 10_000;
const SHARED = { partitions: 2, replicas: 3, retentionMs: RETENTION_MS, segmentBytes: 1 << 20 };

export const TOPICS = {
  segment: { ...SHARED, storage: "segment" },
  kv: { ...SHARED, storage: "kv" },
  memory: { ...SHARED, storage: "memory" },
  switching: { ...SHARED, storage: "kv" },
  cold: { ...SHARED, storage: "segment", segmentBytes: 1 << 18, localRetentionMs: 5_000 },
  compacted: { ...SHARED, storage: "segment", cleanupPolicy: "compact", tombstoneRetentionMs: 20_000 },
  orders: { ...SHARED, storage: "segment" },
  payments: { ...SHARED, storage: "kv" },
  captured: { ...SHARED, storage: "kv", mqttFilters: ["soak/captured/#"] },
  posted: { ...SHARED, storage: "segment", partitions: 1, dedupWindowMs: STALL_MS },
};
const SWITCHED = ["switching", "compacted", "orders", "captured", "posted"];

/** In each round every topic is on every engine once, so that all parts of a run take the same memory and files. */
function* switchesOf(random: Random): Generator<[topic: string, engine: EngineName], never> {
  for (;;) {
    const ahead = SWITCHED.map((topic) => ({ topic, engines: [...ENGINE_NAMES] }));
    for (let left = ENGINE_NAMES.length; left > 0; left--) {
      for (const { topic, engines } of ahead)
        yield [topic, engines.splice(random.below(left), 1)[0] as EngineName];
    }
  }
}

export async function startTopics(run: Run): Promise<void> {
  for (const [name, fields] of Object.entries(TOPICS)) {
    await run.call("POST", "/topics", { name, ...fields }, 409);
  }
  const switches = switchesOf(run.random());
  run.repeat("storage switches", SWITCH_PERIOD_MS, async () => {
    const [topic, engine] = switches.next().value;
    await run.call("PUT", `/topics/${topic}/storage`, { engine });
    run.log(`${topic} is on ${engine}`);
    run.count("storage switches");
  });
}

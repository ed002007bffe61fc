/** The topics that last the whole run, and their storage switches. */
import { ENGINE_NAMES } from "../../engine/storage/types";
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

export async function startTopics(run: Run): Promise<void> {
  for (const [name, fields] of Object.entries(TOPICS)) {
    await run.call("POST", "/topics", { name, ...fields }, 409);
  }
  const random = run.random();
  run.repeat("storage switches", SWITCH_PERIOD_MS, async () => {
    const [topic, engine] = [random.pick(SWITCHED), random.pick(ENGINE_NAMES)];
    await run.call("PUT", `/topics/${topic}/storage`, { engine });
    run.log(`${topic} is on ${engine}`);
    run.count("storage switches");
  });
}

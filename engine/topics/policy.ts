import type { EngineName } from "../storage/types";
import type { Namespace, StorageChoice, TopicRequest } from "./types";

/** Each `segment` partition has files and syncs of its own, which stops paying at about this many. */
const MAX_POLICY_SEGMENT_PARTITIONS = 1_000;

/** The catalog stores the rule's name, so that its wording can change. */
const REASONS = {
  override: "Set by an override",
  stream: `Streams get files of their own while the node has fewer than ${MAX_POLICY_SEGMENT_PARTITIONS.toLocaleString("en")} segment partitions`,
  crowded: `The node already had ${MAX_POLICY_SEGMENT_PARTITIONS.toLocaleString("en")} segment partitions, so this topic shares one log with other small topics`,
  internal: "The broker's own state is small and always on disk",
  mqttVolatile: "MQTT publishes at QoS 0, which promises nothing of a crash",
  mqttDurable: "MQTT publishes at QoS 1 or 2, and one sync serves all such topics",
  queueVolatile: "A transient queue need not outlive a restart",
  queueDurable: "Durable queues share one log, so one sync serves them all and a fan-out is stored once",
  promised: "It left memory before a write that was promised to be durable",
  overflowed: "It left memory because its unconsumed messages would have passed the memory budget",
  adopted: "It began as a queue, and is now a topic on the shared log",
} as const;

export type StorageRule = keyof typeof REASONS;

export interface Placement {
  readonly engine: EngineName;
  readonly rule: StorageRule;
}

export function choosePlacement(facts: {
  readonly override: EngineName | undefined;
  readonly namespace: Namespace;
  readonly origin: TopicRequest["origin"];
  /** Of the node's other topics. */
  readonly segmentPartitions: number;
}): Placement {
  const { origin } = facts;
  if (facts.namespace === "internal") return { engine: "kv", rule: "internal" };
  if (facts.override) return { engine: facts.override, rule: "override" };
  if (origin?.durable) return { engine: "kv", rule: `${origin.kind}Durable` };
  if (origin) return { engine: "memory", rule: `${origin.kind}Volatile` };
  if (facts.segmentPartitions >= MAX_POLICY_SEGMENT_PARTITIONS) return { engine: "kv", rule: "crowded" };
  return { engine: "segment", rule: "stream" };
}

/** The policy switches nothing else. */
export const mayLeaveMemory = ({ engine, rule }: Placement): boolean =>
  engine === "memory" && rule !== "override";

export function describePlacement({ engine, rule }: Placement): StorageChoice {
  return { engine, source: rule === "override" ? "override" : "policy", reason: REASONS[rule] };
}

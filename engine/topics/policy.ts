import type { EngineName } from "../storage/types";
import type { Namespace, StorageChoice } from "./types";

/** Each `segment` partition has files and syncs of its own, which stops paying at about this many. */
export const MAX_POLICY_SEGMENT_PARTITIONS = 1_000;

/** The catalog stores the rule's name, so that its wording can change. */
const REASONS = {
  override: "Set by an override",
  stream: `Streams get files of their own while the node has fewer than ${MAX_POLICY_SEGMENT_PARTITIONS.toLocaleString("en")} segment partitions`,
  crowded: `The node already had ${MAX_POLICY_SEGMENT_PARTITIONS.toLocaleString("en")} segment partitions, so this topic shares one log with other small topics`,
  internal: "The broker's own state is small and always on disk",
} as const;

export type StorageRule = keyof typeof REASONS;

export interface Placement {
  readonly engine: EngineName;
  readonly rule: StorageRule;
}

export function choosePlacement(facts: {
  readonly override: EngineName | undefined;
  readonly namespace: Namespace;
  /** Of the node's other topics. */
  readonly segmentPartitions: number;
}): Placement {
  if (facts.namespace === "internal") return { engine: "kv", rule: "internal" };
  if (facts.override) return { engine: facts.override, rule: "override" };
  if (facts.segmentPartitions >= MAX_POLICY_SEGMENT_PARTITIONS) return { engine: "kv", rule: "crowded" };
  return { engine: "segment", rule: "stream" };
}

export function describePlacement({ engine, rule }: Placement): StorageChoice {
  return { engine, source: rule === "override" ? "override" : "policy", reason: REASONS[rule] };
}

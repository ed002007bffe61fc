import { MAX_REPLICAS } from "../cluster/group-ids";
import { AUTO_REPLICAS, type Nodes } from "../cluster/group-state";
import { replicaCountFor, stayingCount } from "../cluster/placement";
import { BrokerError } from "../common/errors";
import { filterProblem } from "../common/mqtt-filter";
import type { Origin, TopicSettings } from "./types";

const KIB = 1024;
const MIB = 1024 * KIB;
const GIB = 1024 * MIB;
const DAY_MS = 24 * 60 * 60 * 1000;

const MAX_PARTITIONS = 10_000;
export const MAX_NAME_BYTES = 1_024;
const MAX_FILTERS = 100;
const UNPRINTABLE = /[\p{Cc}\p{Cs}]/u;

/** The catalog stores only what differs from these, so changing one is a change of the stored format. */
export const DEFAULT_SETTINGS: TopicSettings = {
  replicas: AUTO_REPLICAS,
  minInSyncReplicas: 0,
  retentionMs: 7 * DAY_MS,
  retentionBytes: -1,
  localRetentionMs: -1,
  localRetentionBytes: -1,
  lake: false,
  segmentBytes: GIB,
  segmentMs: -1,
  flush: "always",
  cleanupPolicy: "delete",
  tombstoneRetentionMs: DAY_MS,
  minCompactionLagMs: 0,
  maxCompactionLagMs: -1,
  timestampType: "create",
  dedupWindowMs: 0,
  maxMessageBytes: 16 * MIB,
  mqttFilters: [],
  schema: null,
  kafkaConfigs: {},
};

/** What a topic with an origin starts from. A queue's topic keeps a message until it is settled. */
export const ORIGIN_SETTINGS: Readonly<Record<Origin, TopicSettings>> = {
  mqtt: { ...DEFAULT_SETTINGS, retentionMs: DAY_MS },
  // Room for the largest body that a protocol takes, with its headers.
  queue: { ...DEFAULT_SETTINGS, retentionMs: -1, maxMessageBytes: 17 * MIB },
};

const RANGES = {
  minInSyncReplicas: [0, MAX_REPLICAS],
  retentionMs: [-1, Number.MAX_SAFE_INTEGER],
  retentionBytes: [-1, Number.MAX_SAFE_INTEGER],
  localRetentionMs: [-1, Number.MAX_SAFE_INTEGER],
  localRetentionBytes: [-1, Number.MAX_SAFE_INTEGER],
  segmentBytes: [KIB, 2 * GIB],
  tombstoneRetentionMs: [0, Number.MAX_SAFE_INTEGER],
  segmentMs: [-1, Number.MAX_SAFE_INTEGER],
  minCompactionLagMs: [0, Number.MAX_SAFE_INTEGER],
  maxCompactionLagMs: [-1, Number.MAX_SAFE_INTEGER],
  dedupWindowMs: [0, 30 * DAY_MS],
  maxMessageBytes: [128, 64 * MIB],
} as const;

export const compacts = (settings: TopicSettings): boolean => settings.cleanupPolicy !== "delete";
export const expires = (settings: TopicSettings): boolean => settings.cleanupPolicy !== "compact";

/** `base` with the given settings in place. Throws if the result is not valid. */
export function withSettings(
  base: TopicSettings,
  given: Partial<TopicSettings> | undefined,
  nodes: Nodes,
): TopicSettings {
  const changes = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  if (changes.length === 0) return base;
  const kafkaConfigs = withKafkaConfigs(base, given?.kafkaConfigs);
  const mqttFilters = given?.mqttFilters ? checkedFilters(given.mqttFilters) : base.mqttFilters;
  const settings: TopicSettings = { ...base, ...Object.fromEntries(changes), kafkaConfigs, mqttFilters };
  for (const [name, [min, max]] of Object.entries(RANGES)) {
    const value = settings[name as keyof typeof RANGES];
    if (Number.isInteger(value) && value >= min && value <= max) continue;
    throw new BrokerError(
      "INVALID_SETTING",
      `${name} must be a whole number from ${min} to ${max}, not ${value}`,
    );
  }
  const { replicas, minInSyncReplicas, dedupWindowMs, retentionMs } = settings;
  if (replicas !== base.replicas || minInSyncReplicas !== base.minInSyncReplicas)
    checkReplicas(settings, nodes);
  if (expires(settings) && retentionMs >= 0 && dedupWindowMs > retentionMs) {
    throw new BrokerError(
      "INVALID_SETTING",
      `dedupWindowMs (${dedupWindowMs}) cannot exceed retentionMs (${retentionMs}): ids are remembered through the stored messages`,
    );
  }
  const { minCompactionLagMs, maxCompactionLagMs } = settings;
  if (maxCompactionLagMs >= 0 && minCompactionLagMs > maxCompactionLagMs) {
    throw new BrokerError(
      "INVALID_SETTING",
      `minCompactionLagMs (${minCompactionLagMs}) cannot exceed maxCompactionLagMs (${maxCompactionLagMs})`,
    );
  }
  return settings;
}

/** With none left it is the default itself, so that the catalog stores nothing. */
function withKafkaConfigs(
  base: TopicSettings,
  given: TopicSettings["kafkaConfigs"] = {},
): TopicSettings["kafkaConfigs"] {
  const kept = Object.entries({ ...base.kafkaConfigs, ...given }).filter(([, text]) => text !== null);
  return kept.length === 0 ? DEFAULT_SETTINGS.kafkaConfigs : Object.fromEntries(kept);
}

/** Without repeats. With none it is the default itself, so that the catalog stores nothing. */
function checkedFilters(filters: readonly string[]): readonly string[] {
  const refuse = (reason: string): never => {
    throw new BrokerError("INVALID_SETTING", `mqttFilters ${reason}`);
  };
  if (filters.length > MAX_FILTERS) refuse(`takes at most ${MAX_FILTERS} filters, not ${filters.length}`);
  for (const filter of filters) {
    if (Buffer.byteLength(filter) > MAX_NAME_BYTES)
      refuse(`takes no filter longer than ${MAX_NAME_BYTES} bytes`);
    let problem = filterProblem(filter);
    if (UNPRINTABLE.test(filter)) problem = "holds a control character or half a surrogate pair";
    if (filter.startsWith("$share/")) problem = "names a shared subscription, to which nothing is published";
    if (problem) refuse(`cannot take the filter ${JSON.stringify(filter)}, which ${problem}`);
  }
  return filters.length === 0 ? DEFAULT_SETTINGS.mqttFilters : [...new Set(filters)];
}

function checkReplicas({ replicas, minInSyncReplicas }: TopicSettings, nodes: Nodes): void {
  const nodeCount = stayingCount(nodes);
  if (!Number.isInteger(replicas) || replicas < 0 || replicas > Math.min(MAX_REPLICAS, nodeCount)) {
    throw new BrokerError(
      "INVALID_REPLICAS",
      `replicas must be from 1 to the number of nodes, which is ${nodeCount}, not ${replicas}`,
    );
  }
  const count = replicaCountFor(replicas, nodes);
  if (minInSyncReplicas > count) {
    throw new BrokerError(
      "INVALID_SETTING",
      `minInSyncReplicas (${minInSyncReplicas}) cannot exceed the number of replicas, which is ${count}`,
    );
  }
}

export function checkPartitionCount(count: number, min: number): void {
  if (Number.isInteger(count) && count >= min && count <= MAX_PARTITIONS) return;
  const note = min > 1 ? "; a topic's partitions can only grow" : "";
  throw new BrokerError(
    "INVALID_PARTITIONS",
    `partitions must be a whole number from ${min} to ${MAX_PARTITIONS}, not ${count}${note}`,
  );
}

/** Why no topic can have this name, if none can. */
export function nameProblem(name: string): string | undefined {
  if (name.trim() === "") return "cannot be empty or only spaces";
  if (name === "." || name === "..") return 'cannot be "." or "..", which no URL can hold';
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `cannot be longer than ${MAX_NAME_BYTES} bytes`;
  if (UNPRINTABLE.test(name)) return "cannot hold control characters or half a surrogate pair";
  return undefined;
}

export function checkName(name: string): void {
  const problem = nameProblem(name);
  if (problem) throw new BrokerError("INVALID_TOPIC_NAME", `A topic name ${problem}`);
}

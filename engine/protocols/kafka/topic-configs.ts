/** Kafka's topic configs, and the settings that they stand for. */
import { ENGINE_NAMES, type EngineName } from "../../storage/types";
import type { CleanupPolicy, TopicPlan, TopicSettings } from "../../topics/types";
import { ERROR, Refusal } from "./errors";

export interface Config {
  readonly name: string;
  readonly value: string | null;
}

export interface ConfigChoices {
  storage?: EngineName;
  settings: { -readonly [Name in keyof TopicSettings]?: TopicSettings[Name] };
}

const NUMBER_CONFIGS = new Map([
  ["retention.ms", "retentionMs"],
  ["retention.bytes", "retentionBytes"],
  ["segment.bytes", "segmentBytes"],
  ["delete.retention.ms", "tombstoneRetentionMs"],
  ["max.message.bytes", "maxMessageBytes"],
  ["dedup.window.ms", "dedupWindowMs"],
] as const) as ReadonlyMap<string, NumberSetting>;

type NumberSetting = {
  [Name in keyof TopicSettings]: TopicSettings[Name] extends number ? Name : never;
}[keyof TopicSettings];

/** Configs that cannot be changed, with the value that describes what the broker does. */
const FIXED_CONFIGS: readonly Config[] = [
  { name: "compression.type", value: "producer" },
  { name: "message.timestamp.type", value: "CreateTime" },
  { name: "min.compaction.lag.ms", value: "0" },
  { name: "min.insync.replicas", value: "1" },
  { name: "remote.storage.enable", value: "false" },
  { name: "unclean.leader.election.enable", value: "false" },
];
const SYNCED_CONFIGS: readonly Config[] = [
  { name: "flush.messages", value: "1" },
  { name: "flush.ms", value: "0" },
];

const CLEANUP_POLICIES: readonly CleanupPolicy[] = ["delete", "compact", "compact,delete"];
const FLUSH_MODES = ["always", "interval"] as const;

const invalid = (message: string): Refusal => new Refusal(ERROR.INVALID_CONFIG, message);

/** Returns the settings that `configs` choose, and the rest of them for `checkFixedConfigs`. */
export function parseConfigs(configs: readonly Config[]): { choices: ConfigChoices; others: Config[] } {
  const choices: ConfigChoices = { settings: {} };
  const others: Config[] = [];
  const seen = new Set<string>();
  for (const { name, value: given } of configs) {
    if (given === null) throw invalid(`${name} has no value`);
    if (seen.has(name)) throw invalid(`${name} is given twice`);
    seen.add(name);
    const value = given.trim();
    const numberSetting = NUMBER_CONFIGS.get(name);
    if (numberSetting) choices.settings[numberSetting] = wholeNumber(name, value);
    else if (name === "cleanup.policy")
      choices.settings.cleanupPolicy = oneOf(name, sortedList(value), CLEANUP_POLICIES);
    else if (name === "storage.flush") choices.settings.flush = oneOf(name, value, FLUSH_MODES);
    else if (name !== "storage.engine") others.push({ name, value });
    else if (value !== "auto") choices.storage = oneOf(name, value, ENGINE_NAMES);
  }
  return { choices, others };
}

/** Refuses a config that would have no effect, unless it asks for what the topic does anyway. */
export function checkFixedConfigs(configs: readonly Config[], plan: TopicPlan): void {
  for (const { name, value } of configs) {
    const fixed = fixedConfigsOf(plan).find((config) => config.name === name);
    if (!fixed) throw invalid(`${name} is not supported for this topic, and would have no effect`);
    if (fixed.value !== value) throw invalid(`${name} can only be ${fixed.value}, not ${value}`);
  }
}

export function configsOf(plan: TopicPlan): (Config & { readOnly: boolean })[] {
  const { settings } = plan;
  const settable: Config[] = [
    ...[...NUMBER_CONFIGS].map(([name, setting]) => ({ name, value: String(settings[setting]) })),
    { name: "cleanup.policy", value: settings.cleanupPolicy },
    { name: "storage.flush", value: settings.flush },
    { name: "storage.engine", value: plan.storage.engine },
  ];
  return [
    ...settable.map((config) => ({ ...config, readOnly: false })),
    ...fixedConfigsOf(plan).map((config) => ({ ...config, readOnly: true })),
  ];
}

function fixedConfigsOf({ settings, storage }: TopicPlan): readonly Config[] {
  const isSynced = settings.flush === "always" && storage.engine !== "memory";
  return isSynced ? [...FIXED_CONFIGS, ...SYNCED_CONFIGS] : FIXED_CONFIGS;
}

function wholeNumber(name: string, value: string): number {
  if (!/^-?\d{1,19}$/.test(value)) throw invalid(`${name} must be a whole number, not ${value}`);
  // Java tools write the largest long for "never", which is as far out of reach as this.
  return Math.min(Number(value), Number.MAX_SAFE_INTEGER);
}

function sortedList(value: string): string {
  return [...new Set(value.split(",").map((item) => item.trim()))].sort().join(",");
}

function oneOf<Choice extends string>(name: string, value: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate === value);
  if (!choice)
    throw invalid(`${name} must be one of ${choices.map((c) => `"${c}"`).join(", ")}, not ${value}`);
  return choice;
}

import { defaultMinIsr } from "../../../cluster/group-state";
import { replicaCountFor } from "../../../cluster/placement";
import { DEFAULT_SETTINGS } from "../../../topics/settings";
import type { TopicPlan, TopicSettings } from "../../../topics/types";
import type { Broker } from "../../../types";
import { configTablesOf, type SettingConfig, STORAGE_ENGINE, UNSYNCED_DEFAULTS } from "./topic-configs";
import { TYPE_CODE } from "./value-types";

export const SOURCE = { topic: 1, staticBroker: 4, default: 5 } as const;

export interface DescribedConfig {
  readonly name: string;
  readonly value: string;
  /** What it would be if it were not set. */
  readonly defaultText: string;
  readonly source: number;
  readonly readOnly: boolean;
  readonly type: number;
  readonly documentation: string;
}

const INERT = "Accepted for compatibility. It has no effect.";

export const syncsEveryWrite = ({ settings, storage }: TopicPlan): boolean =>
  settings.flush === "always" && storage.engine !== "memory";

export const replicaCountOf = ({ cluster }: Broker, { replicas }: TopicSettings): number =>
  replicaCountFor(replicas, cluster.nodes);

export function describeTopicConfigs(broker: Broker, plan: TopicPlan): DescribedConfig[] {
  const { settings, storage } = plan;
  const tables = configTablesOf(broker.topics);
  const configs = [...tables.settings].map(([name, config]) =>
    describeSetting(broker, settings, name, config),
  );
  const isOverride = storage.source === "override";
  configs.push({
    ...described(STORAGE_ENGINE, storage.engine, isOverride ? "auto" : storage.engine, isOverride),
    type: TYPE_CODE.string,
    documentation:
      "memory, kv or segment, or auto for the broker's choice. A change switches the topic live.",
  });
  for (const [name, config] of tables.inert) {
    const defaultText =
      (syncsEveryWrite(plan) ? undefined : UNSYNCED_DEFAULTS.get(name)) ?? config.defaultText;
    const given = settings.kafkaConfigs[name] ?? undefined;
    configs.push({
      ...described(name, given ?? defaultText, defaultText, given !== undefined),
      type: config.type.code,
      documentation: INERT,
    });
  }
  return configs;
}

export function describeSetting(
  broker: Broker,
  settings: TopicSettings,
  name: string,
  config: SettingConfig,
): DescribedConfig {
  const { setting, type, documentation } = config;
  const value = settings[setting];
  const defaultText =
    setting === "minInSyncReplicas"
      ? String(defaultMinIsr(replicaCountOf(broker, settings)))
      : type.format(DEFAULT_SETTINGS[setting]);
  // The text as it was given holds only until the setting is changed by other means.
  const given = settings.kafkaConfigs[name];
  const isAsGiven = typeof given === "string" && type.parse(given, name) === value;
  const isSet = isAsGiven || value !== DEFAULT_SETTINGS[setting];
  const text = isAsGiven ? given : isSet ? type.format(value) : defaultText;
  return { ...described(name, text, defaultText, isSet), type: type.code, documentation };
}

function described(
  name: string,
  value: string,
  defaultText: string,
  isSet: boolean,
): Omit<DescribedConfig, "type" | "documentation"> {
  return { name, value, defaultText, source: isSet ? SOURCE.topic : SOURCE.default, readOnly: false };
}

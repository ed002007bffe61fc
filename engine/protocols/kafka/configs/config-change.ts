/** Turns the configs that a client sets and unsets into a change of a topic. */
import { ENGINE_NAMES, type EngineName } from "../../../storage/types";
import { DEFAULT_SETTINGS } from "../../../topics/settings";
import type { TopicPlan, TopicSettings, Topics } from "../../../topics/types";
import { ERROR, Refusal } from "../errors";
import { syncsEveryWrite } from "./describe-topic";
import {
  configTablesOf,
  INERT_CONFIGS,
  SETTING_CONFIGS,
  STORAGE_ENGINE,
  UNSYNCED_DEFAULTS,
} from "./topic-configs";
import { invalidConfig, oneOf } from "./value-types";

/** By name, a config's new text, or null to unset it. */
export type ConfigEdits = Map<string, string | null>;

export interface ConfigChange {
  readonly storage: EngineName | "auto" | undefined;
  readonly settings: Partial<TopicSettings>;
}

const ENGINE = oneOf(...ENGINE_NAMES, "auto");

export function editsOf<Config extends { readonly name: string }>(
  configs: readonly Config[],
  textOf: (config: Config) => string | null,
): ConfigEdits {
  const edits: ConfigEdits = new Map();
  for (const config of configs) {
    const { name } = config;
    if (edits.has(name)) throw new Refusal(ERROR.INVALID_REQUEST, `${name} is given twice`);
    if (name !== STORAGE_ENGINE && !SETTING_CONFIGS.has(name) && !INERT_CONFIGS.has(name)) {
      throw invalidConfig(`There is no topic config ${name}`);
    }
    edits.set(name, textOf(config));
  }
  return edits;
}

export function givenText({ name, value }: { readonly name: string; readonly value: string | null }): string {
  if (value === null) throw invalidConfig(`${name} has no value`);
  return value.trim();
}

export function changeOf(edits: ConfigEdits, topics: Topics): ConfigChange {
  const tables = configTablesOf(topics);
  let storage: ConfigChange["storage"];
  const settings: Record<string, unknown> = {};
  const kafkaConfigs: Record<string, string | null> = {};
  for (const [name, text] of edits) {
    const config = tables.settings.get(name);
    if (name === STORAGE_ENGINE) {
      storage = ENGINE.parse(text ?? "auto", name);
    } else if (config) {
      const byDefault = DEFAULT_SETTINGS[config.setting];
      const value = text === null ? byDefault : config.type.parse(text, name);
      settings[config.setting] = value;
      // The text is kept only if the setting alone would not describe it back as set.
      kafkaConfigs[name] = value === byDefault || config.type.format(value) !== text ? text : null;
    } else {
      if (text !== null) tables.inert.get(name)?.type.parse(text, name);
      kafkaConfigs[name] = text;
    }
  }
  return { storage, settings: Object.keys(kafkaConfigs).length > 0 ? { ...settings, kafkaConfigs } : {} };
}

/** Asking for a sync at every write is a matter of durability, so it is never accepted in vain. */
export function checkSyncPromise(edits: ConfigEdits, plan: TopicPlan): void {
  if (syncsEveryWrite(plan)) return;
  for (const name of UNSYNCED_DEFAULTS.keys()) {
    if (!edits.get(name) || Number(edits.get(name)) !== Number(INERT_CONFIGS.get(name)?.defaultText))
      continue;
    throw invalidConfig(
      `${name}=${edits.get(name)} needs storage.flush=always and an engine that is not memory`,
    );
  }
}

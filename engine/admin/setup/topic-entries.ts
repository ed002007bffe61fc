/** Topics as entries. */
import { AUTO_REPLICAS } from "../../cluster/group-state";
import { DEFAULT_SETTINGS, ORIGIN_SETTINGS } from "../../topics/settings";
import type { Topic, TopicChange, TopicSettings } from "../../topics/types";
import { settingsOf } from "../topic-admin";
import type { TopicFields } from "../types";
import { withoutDefaults } from "./fields";
import { QUEUE_TOPIC_FIELDS, type TopicEntry } from "./types";

export type Fields = Omit<TopicEntry, "name">;

function fieldsFrom(
  { kafkaConfigs: _, replicas, ...settings }: TopicSettings,
  storage: TopicFields["storage"] = "auto",
): Fields {
  return { storage, replicas: replicas === AUTO_REPLICAS ? "auto" : replicas, ...settings };
}

export const ofQueue = (fields: Fields): Fields =>
  Object.fromEntries(QUEUE_TOPIC_FIELDS.map((name) => [name, fields[name]]));

export const TOPIC_DEFAULTS: Fields = fieldsFrom(DEFAULT_SETTINGS);
export const QUEUE_TOPIC_DEFAULTS: Fields = ofQueue(fieldsFrom(ORIGIN_SETTINGS.queue));
const MQTT_TOPIC_DEFAULTS: Fields = { partitions: 1, ...fieldsFrom(ORIGIN_SETTINGS.mqtt) };

export function fieldsOf({ partitionCount, storage, settings }: Topic): Fields {
  const override = storage.source === "override" ? storage.engine : undefined;
  return { partitions: partitionCount, ...fieldsFrom(settings, override) };
}

/** Not so a queue's own topic, or one that an MQTT publish made and nobody has changed. */
export function isSetUp(topic: Topic): boolean {
  if (topic.origin !== "mqtt") return topic.origin === undefined;
  return Object.keys(withoutDefaults(fieldsOf(topic), MQTT_TOPIC_DEFAULTS)).length > 0;
}

export const entryOf = (topic: Topic): TopicEntry => ({
  name: topic.name,
  ...withoutDefaults(fieldsOf(topic), TOPIC_DEFAULTS),
});

export const changeOf = ({ partitions, storage, ...settings }: Fields): TopicChange => ({
  partitions,
  storage,
  settings: settingsOf(settings),
});

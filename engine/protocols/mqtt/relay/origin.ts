/** What a stored record is to MQTT: whether a relay passes it on, under which name, and to which filters. */
import { isUtf8 } from "node:buffer";
import { filterMatches, hasWildcard } from "../../../common/mqtt-filter";
import type { RecordCursor } from "../../../records/record-cursor";
import { MQTT_RELAYED, mqttQosOf, WRITER, WRITER_MASK } from "../../../records/writer";
import type { Topic, Topics } from "../../../topics/types";
import { HEADER } from "../records/headers";
import type { QoS, Source } from "../subscriptions/types";

export const FOR_ALL_FILTERS: Source = {};
export const NOT_FOR_LEADING_WILDCARDS: Source = { skipsLeadingWildcards: true };

const MAX_TOPIC_BYTES = 0xffff;

const writerOf = (record: RecordCursor): number => record.attributes & WRITER_MASK;

/** Any other MQTT publish went to its subscribers when it was written. */
export const isRelayed = (record: RecordCursor): boolean =>
  writerOf(record) !== WRITER.mqtt || (record.attributes & MQTT_RELAYED) !== 0;

/** What other protocols committed has no QoS of its own, so each subscriber gets what it asked for. */
export const qosOf = (record: RecordCursor): QoS =>
  writerOf(record) === WRITER.mqtt ? (mqttQosOf(record.attributes) as QoS) : 2;

export const isMqttTopic = (name: string): boolean =>
  name !== "" && !hasWildcard(name) && !name.includes("\0");

/**
 * The record's key, if that is its MQTT topic. A publish may have been captured by one of `formerFilters`. Its mark
 * alone is not enough: earlier releases stored whatever attributes a Kafka producer set.
 */
export function capturedKeyOf(
  topics: Topics,
  topic: Topic,
  formerFilters: readonly string[],
  record: RecordCursor,
): string | undefined {
  if (topic.settings.mqttFilters.length === 0 && formerFilters.length === 0) return undefined;
  const key = record.keyLength <= MAX_TOPIC_BYTES ? record.key() : null;
  const name = key && isUtf8(key) ? key.toString() : "";
  if (!isMqttTopic(name)) return undefined;
  if (topics.captureOf(name) === topic) return name;
  const isPublish = writerOf(record) === WRITER.mqtt;
  return isPublish && formerFilters.some((filter) => filterMatches(filter, name)) ? name : undefined;
}

/** This and the two below walk the record's headers. */
function headerOf(record: RecordCursor, name: Buffer): string | undefined {
  while (record.nextHeader()) if (record.headerKeyIs(name)) return record.headerValue()?.toString();
  return undefined;
}

export const publishIdOf = (record: RecordCursor): string | undefined => headerOf(record, HEADER.publishId);

export function sourceOf(record: RecordCursor, isKeyed: boolean): Source {
  const writer = writerOf(record);
  if (writer === WRITER.mqtt) return { publisher: headerOf(record, HEADER.publisher) };
  return isKeyed || writer === WRITER.http ? FOR_ALL_FILTERS : NOT_FOR_LEADING_WILDCARDS;
}

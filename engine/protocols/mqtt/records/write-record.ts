/** From a message to a record. */

import { startsWith } from "../../../common/byte-ranges";
import { BatchBuilder } from "../../../records/batch-builder";
import { RecordCursor, recordAt } from "../../../records/read-records";
import type { NewRecord } from "../../../records/record";
import { writeBytes } from "../wire/bytes";
import { PROPERTY } from "../wire/constants";
import { PacketReader } from "../wire/packet-reader";
import { PROPERTIES_OF, PropertyCursor } from "../wire/properties";
import type { Content } from "../wire/publish-packet";
import type { TopicName } from "../wire/topic-name";
import { HEADER, HEADER_PREFIX, USER_PREFIX } from "./headers";

const reader = new PacketReader();
const properties = new PropertyCursor(reader);

/** Writes the fields of a record that has been begun. The caller may add headers, and ends it. */
export function writeFields(builder: BatchBuilder, topic: TopicName, content: Content): void {
  const { bytes, propertiesStart, payloadStart } = content;
  const keyAt = builder.reserveField(topic.raw.length);
  topic.writeTo(builder.bytes, keyAt);
  builder.field(bytes, payloadStart, content.end);
  if (content.retain) writeHeader(builder, HEADER.retain, "1");
  if (payloadStart > propertiesStart) writeProperties(builder, bytes, propertiesStart, payloadStart);
}

export function writeHeader(builder: BatchBuilder, name: Buffer, text: string | undefined): void {
  if (text === undefined) return;
  builder.field(name);
  builder.textField(text);
}

/** With bytes of its own. */
export function recordOf(topic: TopicName, content: Content, publisher: string | undefined): NewRecord {
  const builder = new BatchBuilder();
  builder.begin(Date.now());
  writeFields(builder, topic, content);
  writeHeader(builder, HEADER.publisher, publisher);
  builder.end();
  const cursor = new RecordCursor(builder.seal());
  cursor.next();
  return recordAt(cursor);
}

function writeProperties(builder: BatchBuilder, bytes: Buffer, start: number, end: number): void {
  reader.over(bytes, start, end);
  for (properties.open(PROPERTIES_OF.publish, end - start); properties.next(); ) {
    const { id, name, valueStart } = properties;
    if (id === PROPERTY.user) {
      writeUserName(builder, bytes, properties.nameStart, valueStart - 2);
      builder.field(bytes, valueStart, reader.at);
    } else if (name === "payloadFormat" || name === "messageExpiry") {
      writeHeader(builder, HEADER[name], `${properties.number}`);
    } else if (name === "contentType" || name === "responseTopic" || name === "correlationData") {
      builder.field(HEADER[name]);
      builder.field(bytes, valueStart, reader.at);
    }
  }
}

function writeUserName(builder: BatchBuilder, bytes: Buffer, start: number, end: number): void {
  const prefixBytes = startsWith(bytes, start, end, HEADER_PREFIX) ? USER_PREFIX.length : 0;
  const at = builder.reserveField(prefixBytes + end - start);
  writeBytes(builder.bytes, writeBytes(builder.bytes, at, USER_PREFIX, 0, prefixBytes), bytes, start, end);
}

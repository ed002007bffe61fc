/** Between a message and what the retained store keeps of it. */
import type { RetainedMessage } from "../retained/types";
import { PROPERTY } from "../wire/constants";
import { PacketReader } from "../wire/packet-reader";
import { PROPERTIES_OF, PropertyCursor } from "../wire/properties";
import type { Content } from "../wire/publish-packet";
import type { TopicName } from "../wire/topic-name";

/** Its payload is a view. */
export function retainedOf(
  topic: TopicName,
  { qos, bytes, propertiesStart, payloadStart, end }: Content,
): RetainedMessage {
  const timestamp = Date.now();
  const reader = new PacketReader().over(bytes, propertiesStart, payloadStart);
  const property = new PropertyCursor(reader).open(PROPERTIES_OF.publish, payloadStart - propertiesStart);
  const kept: Buffer[] = [];
  let expiresAt = Number.POSITIVE_INFINITY;
  while (property.next()) {
    if (property.id === PROPERTY.messageExpiry) expiresAt = timestamp + 1000 * property.number;
    else if (property.id !== PROPERTY.topicAlias) kept.push(bytes.subarray(property.start, reader.at));
  }
  const payload = bytes.subarray(payloadStart, end);
  return { topic: topic.text, payload, qos, properties: Buffer.concat(kept), timestamp, expiresAt };
}

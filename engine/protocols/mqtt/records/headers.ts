/**
 * An MQTT message as a record. The key is its MQTT topic and the value its payload. A user property is a header of
 * its own name, in order; one whose name starts with `mqtt.` gets `mqtt.user.` before that. The rest are below, with
 * numbers as decimal text. A plain message has no header: its QoS is in the record's attributes.
 *
 * Readers pass over an `mqtt.` header that they do not know, so a later format adds names and changes none.
 */
export const HEADER_PREFIX = Buffer.from("mqtt.");
export const USER_PREFIX = Buffer.from("mqtt.user.");

const named = (name: string): Buffer => Buffer.from(`mqtt.${name}`);

export const HEADER = {
  /** `1`, if it was published with RETAIN. */
  retain: named("retain"),
  payloadFormat: named("payload-format"),
  /** Seconds from the record's timestamp. */
  messageExpiry: named("message-expiry"),
  contentType: named("content-type"),
  responseTopic: named("response-topic"),
  correlationData: named("correlation-data"),
  /** The id of the session that published it, if that has a No Local subscription. */
  publisher: named("publisher"),
  /** Of a QoS 2 publish or a will: no other has it, so a repeat can look for its first attempt. */
  publishId: named("publish-id"),
  /** Only in a session's queue: the filter of the shared subscription that chose the session. */
  share: named("share"),
  /** Only in a session's queue: it is a retained message, for a subscription to this filter. */
  retainedFor: named("retained-for"),
  /** With that: by this, the connection that queued it knows it again. */
  retainedMark: named("retained-mark"),
} as const;

/** What a client sends besides PUBLISH. Each reader takes a packet behind its fixed header, and checks all of it. */
import type { Will } from "../sessions/types";
import type { QoS, Subscription } from "../subscriptions/types";
import { isTopicName } from "./bytes";
import { MAX_ENCODABLE_PACKET_BYTES, MAX_PACKET_ID, PROPERTY, REASON, type Version } from "./constants";
import { MqttError, malformed, violation } from "./errors";
import type { PacketReader } from "./packet-reader";
import { PROPERTIES_OF, PropertyCursor, type PropertyRules } from "./properties";

const CONNECT_FLAG = {
  reserved: 1,
  clean: 2,
  will: 4,
  willRetain: 0x20,
  password: 0x40,
  userName: 0x80,
} as const;
const OPTION = { noLocal: 4, retainAsPublished: 8 } as const;
/** Mosquitto's bridges set it in the protocol level. */
const BRIDGE_BIT = 0x80;

export interface Dialect {
  readonly version: Version;
  /** An MQTT 3 bridge, which wants No Local and Retain As Published, and has no other way to say so. */
  readonly isBridge: boolean;
}

export interface Connect extends Dialect {
  readonly clientId: string;
  readonly cleanStart: boolean;
  readonly keepAliveSeconds: number;
  readonly userName: string | undefined;
  readonly password: Buffer | undefined;
  readonly will: Will | undefined;
  readonly sessionExpirySeconds: number;
  readonly receiveMaximum: number;
  readonly maxPacketBytes: number;
  readonly topicAliasMaximum: number;
  readonly wantsProblemInformation: boolean;
  readonly hasAuthenticationMethod: boolean;
}

export interface Wish extends Subscription {
  /** Retained messages are sent: 0 always, 1 if the subscription is new, 2 never. */
  readonly retainHandling: number;
}

const numbersOf = (
  reader: PacketReader,
  version: Version,
  rules: PropertyRules,
): ReturnType<PropertyCursor["numbers"]> =>
  version === 5 ? new PropertyCursor(reader).open(rules).numbers() : {};

/** The start of a CONNECT, which decides how a refusal of the rest is worded. */
export function readDialect(reader: PacketReader): Dialect {
  const name = reader.text();
  if (name !== "MQTT" && name !== "MQIsdp") throw malformed("The protocol's name is not MQTT");
  const level = reader.byte();
  const version = level & ~BRIDGE_BIT;
  if (name === "MQIsdp" ? version === 3 : version === 4 || level === 5)
    return { version: version as Version, isBridge: level !== version };
  throw new MqttError(REASON.unsupportedProtocolVersion, `There is no protocol ${name} of level ${level}`);
}

export function readConnect(reader: PacketReader, dialect: Dialect): Connect {
  const { version } = dialect;
  const flags = reader.byte();
  const has = (name: keyof typeof CONNECT_FLAG): boolean => (flags & CONNECT_FLAG[name]) !== 0;
  const willQos = (flags >> 3) & 3;
  if (has("reserved")) throw malformed("The reserved flag of CONNECT is set");
  if (willQos === 3) throw malformed("There is no QoS 3");
  if (!has("will") && (willQos > 0 || has("willRetain")) && version > 3)
    throw malformed("There is no will to have a QoS or be retained");
  if (has("password") && !has("userName") && version < 5) throw malformed("A password needs a user name");

  const keepAliveSeconds = reader.uint16();
  const properties = numbersOf(reader, version, PROPERTIES_OF.connect);
  const hasAuthenticationMethod = "authenticationMethod" in properties;
  if ("authenticationData" in properties && !hasAuthenticationMethod)
    throw violation("Authentication data needs an authentication method");
  const clientId = reader.text();
  const will = has("will") ? readWill(reader, version, willQos as QoS, has("willRetain")) : undefined;
  // In 3.1, the packet's length overrules these two flags.
  const userName = has("userName") && (version > 3 || !reader.isDone) ? reader.text() : undefined;
  const password = has("password") && (version > 3 || !reader.isDone) ? reader.binary() : undefined;
  reader.expectEnd();
  return {
    ...dialect,
    clientId,
    cleanStart: has("clean"),
    keepAliveSeconds,
    userName,
    password,
    will,
    sessionExpirySeconds: properties.sessionExpiry ?? 0,
    receiveMaximum: properties.receiveMaximum ?? MAX_PACKET_ID,
    maxPacketBytes: Math.min(
      properties.maximumPacketSize ?? Number.POSITIVE_INFINITY,
      MAX_ENCODABLE_PACKET_BYTES,
    ),
    topicAliasMaximum: properties.topicAliasMaximum ?? 0,
    wantsProblemInformation: properties.requestProblemInformation !== 0,
    hasAuthenticationMethod,
  };
}

function readWill(reader: PacketReader, version: Version, qos: QoS, retain: boolean): Will {
  const kept: Buffer[] = [];
  let delaySeconds = 0;
  if (version === 5) {
    for (const property = new PropertyCursor(reader).open(PROPERTIES_OF.will); property.next(); ) {
      if (property.id === PROPERTY.willDelay) delaySeconds = property.number;
      else kept.push(reader.bytes.subarray(property.start, reader.at));
    }
  }
  const start = reader.skipText();
  if (!isTopicName(reader.bytes, start, reader.at))
    throw new MqttError(REASON.topicNameInvalid, "The will's topic cannot be empty or hold a wildcard");
  const topic = reader.bytes.toString("utf8", start, reader.at);
  return { topic, payload: reader.binary(), qos, retain, delaySeconds, properties: Buffer.concat(kept) };
}

export function readSubscribe(
  reader: PacketReader,
  { version, isBridge }: Dialect,
): { packetId: number; wishes: Wish[] } {
  const packetId = reader.packetId();
  const identifier = numbersOf(reader, version, PROPERTIES_OF.subscribe).subscriptionIdentifier ?? 0;
  if (reader.isDone) throw violation("SUBSCRIBE needs at least one filter");
  const wishes: Wish[] = [];
  while (!reader.isDone) {
    const filter = reader.text();
    const options = reader.byte();
    if (options & (version === 5 ? 0xc0 : 0xfc))
      throw malformed("A reserved bit of the subscription options is set");
    if ((options & 3) === 3) throw violation("There is no QoS 3");
    if (options >> 4 === 3) throw violation("There is no Retain Handling 3");
    const isShared = filter.startsWith("$share/");
    if (isShared && options & OPTION.noLocal) throw violation("A shared subscription cannot have No Local");
    wishes.push({
      filter,
      identifier,
      qos: (options & 3) as QoS,
      noLocal: isBridge ? !isShared : (options & OPTION.noLocal) !== 0,
      retainAsPublished: isBridge || (options & OPTION.retainAsPublished) !== 0,
      retainHandling: options >> 4,
    });
  }
  return { packetId, wishes };
}

export function readUnsubscribe(
  reader: PacketReader,
  version: Version,
): { packetId: number; filters: string[] } {
  const packetId = reader.packetId();
  numbersOf(reader, version, PROPERTIES_OF.unsubscribe);
  if (reader.isDone) throw violation("UNSUBSCRIBE needs at least one filter");
  const filters: string[] = [];
  while (!reader.isDone) filters.push(reader.text());
  return { packetId, filters };
}

/** What follows the packet id of PUBACK, PUBREC, PUBREL or PUBCOMP. */
export function readAckReason(reader: PacketReader, version: Version): number {
  const reason = version === 5 && !reader.isDone ? reader.byte() : REASON.success;
  if (!reader.isDone) numbersOf(reader, version, PROPERTIES_OF.ack);
  reader.expectEnd();
  return reason;
}

export function readDisconnect(
  reader: PacketReader,
  version: Version,
): { reason: number; expirySeconds: number | undefined } {
  const reason = version === 5 && !reader.isDone ? reader.byte() : REASON.success;
  const properties = reader.isDone ? {} : numbersOf(reader, version, PROPERTIES_OF.disconnect);
  reader.expectEnd();
  return { reason, expirySeconds: properties.sessionExpiry };
}

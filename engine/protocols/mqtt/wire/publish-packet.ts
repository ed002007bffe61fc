import type { QoS } from "../subscriptions/types";
import { PACKET, PROPERTY, PUBLISH_FLAG, type Version } from "./constants";
import { malformed } from "./errors";
import { PacketReader } from "./packet-reader";
import { PROPERTIES_OF, PropertyCursor } from "./properties";

/** A message but for its topic, in place: checked properties as MQTT 5 encodes them, and then the payload. */
export interface Content {
  readonly qos: QoS;
  readonly retain: boolean;
  readonly bytes: Buffer;
  readonly propertiesStart: number;
  readonly payloadStart: number;
  readonly end: number;
  /** Where its whole packet starts, if that is just what a subscriber at QoS 0 gets, and else -1. */
  readonly plainStart: number;
}

/** A copy, of parts that lie apart. */
export function contentOf(message: {
  qos: QoS;
  retain: boolean;
  properties: Buffer;
  payload: Buffer;
}): Content {
  const { qos, retain, properties, payload } = message;
  const bytes = Buffer.concat([properties, payload]);
  return {
    qos,
    retain,
    bytes,
    propertiesStart: 0,
    payloadStart: properties.length,
    end: bytes.length,
    plainStart: -1,
  };
}

export function copyOf({ qos, retain, bytes, propertiesStart, payloadStart, end }: Content): Content {
  const copy = Buffer.from(bytes.subarray(propertiesStart, end));
  return {
    qos,
    retain,
    bytes: copy,
    propertiesStart: 0,
    payloadStart: payloadStart - propertiesStart,
    end: copy.length,
    plainStart: -1,
  };
}

const reader = new PacketReader();
const properties = new PropertyCursor(reader);

/** A PUBLISH from a client, read in place. Its topic is not checked, since most repeat one that was. */
export class PublishPacket implements Content {
  qos: QoS = 0;
  retain = false;
  packetId = 0;
  /** -1 is none. */
  alias = -1;
  bytes = reader.bytes;
  topicStart = 0;
  topicEnd = 0;
  propertiesStart = 0;
  payloadStart = 0;
  end = 0;
  plainStart = -1;

  read(bytes: Buffer, start: number, end: number, version: Version): this {
    const flags = bytes[start] as number;
    const qos = (flags >> 1) & 3;
    if (qos === 3) throw malformed("There is no QoS 3");
    if (qos === 0 && flags & PUBLISH_FLAG.dup && version > 3) throw malformed("DUP cannot be set at QoS 0");
    this.qos = qos as QoS;
    this.retain = (flags & PUBLISH_FLAG.retain) !== 0;
    this.bytes = bytes;
    this.end = end;
    this.topicStart = reader.open(bytes, start, end).skipBinary();
    this.topicEnd = reader.at;
    this.packetId = qos > 0 ? reader.packetId() : 0;
    this.alias = -1;
    const propertyBytes = version === 5 ? reader.variableInt() : 0;
    this.propertiesStart = reader.at;
    if (propertyBytes > 0) {
      properties.open(PROPERTIES_OF.publish, propertyBytes);
      while (properties.next()) if (properties.id === PROPERTY.topicAlias) this.alias = properties.number;
    }
    this.payloadStart = reader.at;
    // A length that takes more bytes than it needs ends in 0.
    const isPlain =
      flags === PACKET.publish &&
      bytes[this.topicStart - 3] !== 0 &&
      reader.at - this.topicEnd === Number(version === 5);
    this.plainStart = isPlain ? start : -1;
    return this;
  }
}

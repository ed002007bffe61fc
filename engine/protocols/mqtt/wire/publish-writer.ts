import { MIN_ATTACHED_BYTES, type Output } from "../../socket/output";
import { variableIntSize, writeBytes, writeUint16, writeVariableInt } from "./bytes";
import { MAX_ENCODABLE_PACKET_BYTES, PACKET, PROPERTY } from "./constants";
import type { Connect } from "./control-packets";
import { MAX_TOPIC_ALIASES } from "./limits";
import type { TopicName } from "./topic-name";

const ALIAS_BYTES = 3;
const EXPIRY_BYTES = 5;

export const NO_IDENTIFIERS: readonly number[] = [];

export interface OutgoingMessage {
  /** A large payload is sent from where it lies, so these must never change. */
  readonly bytes: Buffer;
  readonly payloadStart: number;
  readonly payloadEnd: number;
  /** Its first `propertyBytes`, with no expiry interval, alias or subscription identifier. */
  readonly properties: Buffer;
  readonly propertyBytes: number;
  /** Epoch milliseconds, or Infinity. */
  readonly expiresAt: number;
}

/** Writes PUBLISH packets as one client wants them. */
export class PublishWriter {
  readonly hasProperties: boolean;
  readonly maxPacketBytes: number;
  readonly aliasMaximum: number;
  /** The first topics get an alias, and keep it. */
  private aliases: Map<string, number> | undefined;

  constructor(
    private readonly output: Output,
    wishes: Pick<Connect, "version"> & Partial<Connect>,
  ) {
    this.hasProperties = wishes.version === 5;
    this.maxPacketBytes = wishes.maxPacketBytes ?? MAX_ENCODABLE_PACKET_BYTES;
    this.aliasMaximum = Math.min(wishes.topicAliasMaximum ?? 0, MAX_TOPIC_ALIASES);
  }

  /** `flags` has DUP, QoS and RETAIN, and `packetId` is 0 at QoS 0. False if it is too large for the client. */
  write(
    topic: TopicName,
    message: OutgoingMessage,
    flags: number,
    packetId: number,
    identifiers: readonly number[],
  ): boolean {
    if (this.aliasMaximum > 0) {
      this.aliases ??= new Map();
      const alias = this.aliases.get(topic.raw);
      if (alias) return this.put(undefined, alias, message, flags, packetId, identifiers);
      const fresh = this.aliases.size + 1;
      if (fresh <= this.aliasMaximum && this.put(topic, fresh, message, flags, packetId, identifiers)) {
        this.aliases.set(topic.raw, fresh);
        return true;
      }
    }
    return this.put(topic, 0, message, flags, packetId, identifiers);
  }

  /** For whole packets that have no properties, or an empty list. False if the client needs them otherwise. */
  copy(packets: Buffer, haveProperties: boolean): boolean {
    if (
      haveProperties !== this.hasProperties ||
      this.aliasMaximum > 0 ||
      packets.length > this.maxPacketBytes
    )
      return false;
    const at = this.output.claim(packets.length);
    this.output.buffer.set(packets, at);
    return true;
  }

  private put(
    topic: TopicName | undefined,
    alias: number,
    message: OutgoingMessage,
    flags: number,
    packetId: number,
    identifiers: readonly number[],
  ): boolean {
    const { output, hasProperties } = this;
    const { payloadStart, payloadEnd } = message;
    const topicBytes = topic ? topic.raw.length : 0;
    const payloadBytes = payloadEnd - payloadStart;
    const propertyBytes = hasProperties ? sizeOfProperties(message, alias, identifiers) : 0;
    let length = 2 + topicBytes + (packetId > 0 ? 2 : 0) + payloadBytes;
    if (hasProperties) length += variableIntSize(propertyBytes) + propertyBytes;
    const size = 1 + variableIntSize(length) + length;
    if (size > this.maxPacketBytes) return false;

    // A view keeps all the memory that it lies in, for as long as the client does not read.
    const isAttached =
      payloadBytes >= MIN_ATTACHED_BYTES && 4 * payloadBytes >= message.bytes.buffer.byteLength;
    let at = output.claim(isAttached ? size - payloadBytes : size);
    const { buffer } = output;
    buffer[at] = PACKET.publish | flags;
    at = writeUint16(buffer, writeVariableInt(buffer, at + 1, length), topicBytes);
    if (topic) at = topic.writeTo(buffer, at);
    if (packetId > 0) at = writeUint16(buffer, at, packetId);
    if (hasProperties) at = writeVariableInt(buffer, at, propertyBytes);
    if (propertyBytes > 0) at = writeProperties(buffer, at, message, alias, identifiers);
    if (isAttached) output.sharedBytes(message.bytes.subarray(payloadStart, payloadEnd));
    else writeBytes(buffer, at, message.bytes, payloadStart, payloadEnd);
    return true;
  }
}

function sizeOfProperties(message: OutgoingMessage, alias: number, identifiers: readonly number[]): number {
  let size = message.propertyBytes + (alias > 0 ? ALIAS_BYTES : 0);
  if (Number.isFinite(message.expiresAt)) size += EXPIRY_BYTES;
  for (const identifier of identifiers) size += 1 + variableIntSize(identifier);
  return size;
}

function writeProperties(
  buffer: Buffer,
  start: number,
  message: OutgoingMessage,
  alias: number,
  identifiers: readonly number[],
): number {
  let at = writeBytes(buffer, start, message.properties, 0, message.propertyBytes);
  if (Number.isFinite(message.expiresAt)) {
    const seconds = Math.ceil((message.expiresAt - Date.now()) / 1000);
    buffer[at] = PROPERTY.messageExpiry;
    at = buffer.writeUInt32BE(Math.min(Math.max(0, seconds), 0xffff_ffff), at + 1);
  }
  if (alias > 0) {
    buffer[at] = PROPERTY.topicAlias;
    at = writeUint16(buffer, at + 1, alias);
  }
  for (const identifier of identifiers) {
    buffer[at] = PROPERTY.subscriptionIdentifier;
    at = writeVariableInt(buffer, at + 1, identifier);
  }
  return at;
}

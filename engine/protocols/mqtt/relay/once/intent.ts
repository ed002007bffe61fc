/**
 * What a session stores before it appends a QoS 2 publish, under `in:<packet id>`, until PUBREL. Big-endian:
 *
 *   0 uint8 version (1)   7 uint32 partition                              17 its publish id, to the end
 *   1 uint48 topic id    11 uint48 the lowest offset that it can be at
 *
 * The version alone says that the publish is known to be committed.
 */
const VERSION = 1;
const AT = { topicId: 1, partition: 7, fromOffset: 11, id: 17 } as const;
const KEY_PREFIX = "in:";

export const COMMITTED = Buffer.of(VERSION);

export interface Intent {
  readonly topicId: number;
  readonly partition: number;
  readonly fromOffset: number;
  readonly id: string;
}

export const intentKey = (packetId: number): string => `${KEY_PREFIX}${packetId}`;

export const packetIdOf = (key: string): number | undefined =>
  key.startsWith(KEY_PREFIX) ? Number(key.slice(KEY_PREFIX.length)) : undefined;

export function encodeIntent({ topicId, partition, fromOffset, id }: Intent): Buffer {
  const value = Buffer.allocUnsafe(AT.id + Buffer.byteLength(id));
  value[0] = VERSION;
  value.writeUIntBE(topicId, AT.topicId, 6);
  value.writeUInt32BE(partition, AT.partition);
  value.writeUIntBE(fromOffset, AT.fromOffset, 6);
  value.write(id, AT.id);
  return value;
}

export function decodeIntent(value: Buffer): Intent | "committed" {
  if (value.length === COMMITTED.length) return "committed";
  return {
    topicId: value.readUIntBE(AT.topicId, 6),
    partition: value.readUInt32BE(AT.partition),
    fromOffset: value.readUIntBE(AT.fromOffset, 6),
    id: value.toString("utf8", AT.id),
  };
}

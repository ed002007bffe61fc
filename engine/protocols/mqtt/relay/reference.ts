/**
 * A reference is a record with no key and no headers. Its value, big-endian:
 *
 *   0 uint8 version (1)                   2 uint48 topic id    12 uint48 offset
 *   1 uint8 QoS, plus 4 if it is keyed    8 uint32 partition   18 the share's filter, in UTF-8, to the end
 */
import type { BatchBuilder } from "../../../records/batch-builder";
import type { RecordCursor } from "../../../records/record-cursor";
import type { Reference } from "./types";

const VERSION = 1;
const KEYED = 4;
const AT = { flags: 1, topicId: 2, partition: 8, offset: 12, share: 18 } as const;

export const isReference = (record: RecordCursor): boolean => record.keyLength < 0;

export const referenceBytes = ({ share }: Reference): number =>
  AT.share + (share ? Buffer.byteLength(share) : 0);

export function addReference(builder: BatchBuilder, timestamp: number, reference: Reference): void {
  const { qos, isKeyed, topicId, partition, offset, share } = reference;
  builder.begin(timestamp);
  builder.field(null);
  const at = builder.reserveField(referenceBytes(reference));
  const { bytes } = builder;
  bytes[at] = VERSION;
  bytes[at + AT.flags] = isKeyed ? qos | KEYED : qos;
  bytes.writeUIntBE(topicId, at + AT.topicId, 6);
  bytes.writeUInt32BE(partition, at + AT.partition);
  bytes.writeUIntBE(offset, at + AT.offset, 6);
  if (share) bytes.write(share, at + AT.share);
  builder.end();
}

export function referenceAt({ bytes, valueStart: at, valueLength }: RecordCursor): Reference {
  const flags = bytes[at + AT.flags] as number;
  return {
    qos: (flags & ~KEYED) as 1 | 2,
    isKeyed: (flags & KEYED) !== 0,
    topicId: bytes.readUIntBE(at + AT.topicId, 6),
    partition: bytes.readUInt32BE(at + AT.partition),
    offset: bytes.readUIntBE(at + AT.offset, 6),
    share: valueLength > AT.share ? bytes.toString("utf8", at + AT.share, at + valueLength) : "",
  };
}

/**
 * Within one stream, a session gets references in the order of their offsets, but for repeats after a crash.
 * So one whose offset is not above the highest that the session has seen of its stream is a repeat.
 */
export const streamOf = ({ topicId, partition, share }: Reference): string =>
  `${topicId}:${partition}:${share}`;

/** A stream's mark can be forgotten once this topic is gone. */
export const topicIdOfStream = (stream: string): number => Number.parseInt(stream, 10);

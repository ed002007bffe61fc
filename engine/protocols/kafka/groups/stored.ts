/**
 * The entries of the internal table `groups`. A key's first letter is its kind, and a value's first byte is
 * its version, 1. Numbers in keys are decimal.
 *
 *   g<group id>                              JSON: `type`, `emptySince` and the protocol's stored group
 *   m<group id's length>:<group id><member>  JSON: the protocol's stored member
 *   o<topic id>:<partition>:<group id>       float64 offset, commit time and expiry time (0 for the default),
 *                                            int32 leader epoch, and the client's metadata in UTF-8
 *   p<producer id>:<the same as for o>       an offset in an open transaction: float64 the transaction's
 *                                            number, then the whole value of an o
 *   x                                        never has a value. Deleting it proves that the writer still leads
 *
 * Offsets name their topic by id, so a topic that is made again under its name starts without them.
 */
import { BrokerError } from "../../../common/errors";

const VERSION = 1;
const OFFSET = { offset: 1, committedAt: 9, expiresAt: 17, leaderEpoch: 25, metadata: 29 } as const;

const PENDING = { number: 1, committed: 9 } as const;

export interface Committed {
  readonly offset: number;
  readonly leaderEpoch: number;
  readonly metadata: string;
  /** Epoch milliseconds. */
  readonly committedAt: number;
  /** Set by the clients that choose their own retention. 0 for the default. */
  readonly expiresAt: number;
}

export interface Pending {
  readonly producerId: number;
  /** Of its transaction. */
  readonly number: number;
  readonly topicId: number;
  readonly index: number;
  readonly committed: Committed;
}

export type Entry =
  | { readonly kind: "pending"; readonly groupId: string; readonly pending: Pending }
  | { readonly kind: "group"; readonly groupId: string; readonly fields: unknown }
  | { readonly kind: "member"; readonly groupId: string; readonly memberId: string; readonly fields: unknown }
  | {
      readonly kind: "offset";
      readonly groupId: string;
      readonly topicId: number;
      readonly index: number;
      readonly committed: Committed;
    };

export const PROOF_KEY = "x";
export const groupKey = (groupId: string): string => `g${groupId}`;
export const memberKey = (groupId: string, memberId: string): string =>
  `m${groupId.length}:${groupId}${memberId}`;
export const offsetKey = (groupId: string, topicId: number, index: number): string =>
  `o${topicId}:${index}:${groupId}`;

export const pendingKey = (groupId: string, { producerId, topicId, index }: Pending): string =>
  `p${producerId}:${topicId}:${index}:${groupId}`;

export function encodePending({ number, committed }: Pending): Buffer {
  const head = Buffer.alloc(PENDING.committed, VERSION);
  head.writeDoubleBE(number, PENDING.number);
  return Buffer.concat([head, encodeCommitted(committed)]);
}

export const encodeFields = (fields: object): Buffer =>
  Buffer.from(String.fromCharCode(VERSION) + JSON.stringify(fields));

export function encodeCommitted({
  offset,
  committedAt,
  expiresAt,
  leaderEpoch,
  metadata,
}: Committed): Buffer {
  const value = Buffer.allocUnsafe(OFFSET.metadata + (metadata === "" ? 0 : Buffer.byteLength(metadata)));
  value[0] = VERSION;
  value.writeDoubleBE(offset, OFFSET.offset);
  value.writeDoubleBE(committedAt, OFFSET.committedAt);
  value.writeDoubleBE(expiresAt, OFFSET.expiresAt);
  value.writeInt32BE(leaderEpoch, OFFSET.leaderEpoch);
  if (metadata !== "") value.write(metadata, OFFSET.metadata);
  return value;
}

const decodeCommitted = (value: Buffer): Committed => ({
  offset: value.readDoubleBE(OFFSET.offset),
  leaderEpoch: value.readInt32BE(OFFSET.leaderEpoch),
  metadata: value.toString("utf8", OFFSET.metadata),
  committedAt: value.readDoubleBE(OFFSET.committedAt),
  expiresAt: value.readDoubleBE(OFFSET.expiresAt),
});

/** The `count` numbers that follow a key's letter, and the text after them. */
function split(key: string, count: number): { numbers: number[]; rest: string } {
  const parts = key.slice(1).split(":");
  return { numbers: parts.slice(0, count).map(Number), rest: parts.slice(count).join(":") };
}

export function decodeEntry(key: string, value: Buffer): Entry {
  const fields = (): unknown => JSON.parse(value.toString("utf8", 1));
  switch (value[0] === VERSION && key[0]) {
    case "g":
      return { kind: "group", groupId: key.slice(1), fields: fields() };
    case "m": {
      const {
        numbers: [length],
        rest,
      } = split(key, 1);
      return {
        kind: "member",
        groupId: rest.slice(0, length),
        memberId: rest.slice(length),
        fields: fields(),
      };
    }
    case "o": {
      const { numbers, rest: groupId } = split(key, 2);
      const [topicId, index] = numbers as [number, number];
      return { kind: "offset", groupId, topicId, index, committed: decodeCommitted(value) };
    }
    case "p": {
      const { numbers, rest: groupId } = split(key, 3);
      const [producerId, topicId, index] = numbers as [number, number, number];
      const number = value.readDoubleBE(PENDING.number);
      const committed = decodeCommitted(value.subarray(PENDING.committed));
      return { kind: "pending", groupId, pending: { producerId, number, topicId, index, committed } };
    }
    default:
      throw new BrokerError("DATA_DAMAGED", "A consumer group was stored by a newer release of BraidMQ");
  }
}

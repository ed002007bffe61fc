/**
 * The entries of the shared table `mqtt-subscriptions`. Numbers are big-endian.
 *
 *   <session id>             uint8 version (1), uint48 generation, int32 node (-1: offline), client id,
 *                            and if it has an owner: NUL, the user's id, NUL, the user's name
 *   <session id> <filter>    uint8 version (1), uint8 flags (0-1 QoS, 2 No Local, 3 Retain As Published),
 *                            uint32 subscription identifier, JSON of its starts if it has any
 *
 * A session id has no space. A session's head is written with its first subscription, and removed last.
 */
import type { Owner } from "../access/owner";
import type { QoS, Subscription } from "./types";

export const TABLE_NAME = "mqtt-subscriptions";

const VERSION = 1;
const HEAD_BYTES = 11;
const OPTIONS_BYTES = 6;
const NO_LOCAL = 4;
const RETAIN_AS_PUBLISHED = 8;
const SHARE_PREFIX = "$share/";

/** What every node must know of a session. */
export interface SessionHead {
  readonly clientId: string;
  readonly owner?: Owner | undefined;
  /** Rises with each connect and disconnect, so that a late write of an old state is refused. */
  readonly generation: number;
  readonly node: number | undefined;
}

export const keyOf = (sessionId: string, filter: string): string => `${sessionId} ${filter}`;

export function parseKey(key: string): { sessionId: string; filter: string | undefined } {
  const space = key.indexOf(" ");
  if (space < 0) return { sessionId: key, filter: undefined };
  return { sessionId: key.slice(0, space), filter: key.slice(space + 1) };
}

export const isShared = (filter: string): boolean => filter.startsWith(SHARE_PREFIX);

export function withoutShare(filter: string): string {
  return isShared(filter) ? filter.slice(filter.indexOf("/", SHARE_PREFIX.length) + 1) : filter;
}

export function encodeHead({ clientId, owner, generation, node }: SessionHead): Buffer {
  const names = owner ? `${clientId}\0${owner.userId}\0${owner.user}` : clientId;
  const value = Buffer.allocUnsafe(HEAD_BYTES + Buffer.byteLength(names));
  value[0] = VERSION;
  value.writeUIntBE(generation, 1, 6);
  value.writeInt32BE(node ?? -1, 7);
  value.write(names, HEAD_BYTES);
  return value;
}

export function decodeHead(value: Buffer): SessionHead {
  const node = value.readInt32BE(7);
  const [clientId = "", userId = "", user] = value.toString("utf8", HEAD_BYTES).split("\0");
  return {
    clientId,
    owner: user === undefined ? undefined : { user, userId },
    generation: value.readUIntBE(1, 6),
    node: node < 0 ? undefined : node,
  };
}

export function encodeSubscription(subscription: Subscription): Buffer {
  const { qos, noLocal, retainAsPublished, identifier, starts } = subscription;
  const json = starts === undefined ? "" : JSON.stringify(starts);
  const value = Buffer.allocUnsafe(OPTIONS_BYTES + Buffer.byteLength(json));
  value[0] = VERSION;
  value[1] = qos | (noLocal ? NO_LOCAL : 0) | (retainAsPublished ? RETAIN_AS_PUBLISHED : 0);
  value.writeUInt32BE(identifier, 2);
  value.write(json, OPTIONS_BYTES);
  return value;
}

export function decodeSubscription(filter: string, value: Buffer): Subscription {
  const flags = value.readUInt8(1);
  return {
    filter,
    qos: (flags & 3) as QoS,
    noLocal: (flags & NO_LOCAL) !== 0,
    retainAsPublished: (flags & RETAIN_AS_PUBLISHED) !== 0,
    identifier: value.readUInt32BE(2),
    starts: value.length > OPTIONS_BYTES ? JSON.parse(value.toString("utf8", OPTIONS_BYTES)) : undefined,
  };
}

export const isKnownVersion = (value: Buffer): boolean => value[0] === VERSION;

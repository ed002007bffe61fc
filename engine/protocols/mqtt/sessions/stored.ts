/**
 * The entries of the internal table `mqtt-sessions`, each in the shard of its client id, which holds no NUL.
 *
 *   s<client id>                 JSON of a SessionRecord
 *   w<client id> NUL <will id>   JSON of a StoredDueWill
 *   v<client id> NUL <key>       a value of the session's own, as it was given
 *
 * Both kinds of JSON carry `version`. Bytes in them are base64.
 */
import { BrokerError } from "../../../common/errors";
import type { Process } from "../../../queues/types";
import type { Change } from "../../../topics/internal-table";
import type { Owner } from "../access/owner";
import { NEVER_EXPIRES, type Will } from "./types";

export const TABLE = { name: "mqtt-sessions", shardCount: 12 } as const;

const VERSION = 1;

/** Names one connection for all time. */
export interface ConnectionId extends Process {
  readonly serial: number;
}

export interface StoredWill extends Omit<Will, "payload" | "properties"> {
  readonly payload: string;
  readonly properties: string;
}

/** Never changed: each change makes another. */
export interface SessionRecord {
  readonly id: string;
  readonly clientId: string;
  /** Rises with each connect and disconnect. */
  readonly generation: number;
  readonly userName: string | undefined;
  readonly owner?: Owner | undefined;
  readonly createdAt: number;
  /** When it was last connected or, if it is offline, disconnected. */
  readonly since: number;
  readonly expirySeconds: number;
  readonly connection: ConnectionId | undefined;
  /** While offline, one that waits for its delay. */
  readonly will: StoredWill | undefined;
}

export interface StoredDueWill {
  readonly id: string;
  readonly clientId: string;
  readonly sessionId: string;
  readonly userName: string | undefined;
  readonly owner?: Owner | undefined;
  readonly will: StoredWill;
  readonly note?: string;
}

export type Entry =
  | { readonly kind: "session"; readonly record: SessionRecord }
  | { readonly kind: "will"; readonly due: StoredDueWill }
  | { readonly kind: "value"; readonly clientId: string; readonly key: string };

const encode = (fields: object | null): Buffer | null =>
  fields && Buffer.from(JSON.stringify({ ...fields, version: VERSION }));

export const recordChange = (clientId: string, record: SessionRecord | null): Change => [
  `s${clientId}`,
  encode(record),
];

export const willChange = (due: StoredDueWill, isKept: boolean): Change => [
  `w${due.clientId}\0${due.id}`,
  encode(isKept ? due : null),
];

export const valueChange = (clientId: string, [key, value]: Change): Change => [
  `v${clientId}\0${key}`,
  value,
];

/** Changes nothing. Once it is committed, its writer is known to have led the shard after it was written. */
export const PROOF_OF_LEADERSHIP: Change = ["p", null];

export function decodeEntry(key: string, value: Buffer): Entry {
  if (key[0] === "v") {
    const end = key.indexOf("\0");
    return { kind: "value", clientId: key.slice(1, end), key: key.slice(end + 1) };
  }
  const fields = JSON.parse(value.toString());
  if (fields.version !== VERSION)
    throw new BrokerError("DATA_DAMAGED", `An MQTT session has format ${fields.version}, of a later release`);
  return key[0] === "s" ? { kind: "session", record: fields } : { kind: "will", due: fields };
}

export const storedWillOf = ({
  topic,
  payload,
  qos,
  retain,
  delaySeconds,
  properties,
}: Will): StoredWill => ({
  topic,
  qos,
  retain,
  delaySeconds,
  payload: payload.toString("base64"),
  properties: properties.toString("base64"),
});

export const willOf = (stored: StoredWill): Will => ({
  ...stored,
  payload: Buffer.from(stored.payload, "base64"),
  properties: Buffer.from(stored.properties, "base64"),
});

export const processKeyOf = ({ nodeId, incarnation }: Process): string => `${nodeId}:${incarnation}`;

export function isHeldBy({ connection }: SessionRecord, id: ConnectionId): boolean {
  return (
    connection?.serial === id.serial &&
    connection.nodeId === id.nodeId &&
    connection.incarnation === id.incarnation
  );
}

export function expiryOf({ connection, since, expirySeconds }: SessionRecord): number {
  return connection || expirySeconds === NEVER_EXPIRES ? Infinity : since + expirySeconds * 1000;
}

export function willTimeOf({ connection, since, will }: SessionRecord): number {
  return connection || !will ? Infinity : since + will.delaySeconds * 1000;
}

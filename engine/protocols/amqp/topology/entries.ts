/**
 * The entries of the shared table `amqp-topology`. Each value is JSON with `version` 1.
 *
 *   h/NAME           a HostEntry. The host `/` has none
 *   x/HOST_ID/NAME   an ExchangeEntry. The default exchange and the `amq.*` ones have none
 *   b/HASH           a BindingEntry, under a hash of all that makes it distinct
 *   s/EXCHANGE_ID    a stamp, which each new binding from the exchange replaces
 *
 * Entries refer to each other, and to queues, by ids that are never reused. So one write deletes a thing, and
 * whatever referred to it is dead from then on, whenever it is collected.
 */
import { createHash, randomBytes } from "node:crypto";
import type { Process } from "../../../queues/types";
import { decodeTable, encodeTable, type FieldTable } from "../wire/field-table";

export const TABLE_NAME = "amqp-topology";
const VERSION = 1;

export const MATCH_TYPES = ["direct", "fanout", "topic", "headers"] as const;
export type MatchType = (typeof MATCH_TYPES)[number];
export const DELAYED_TYPE = "x-delayed-message";
export type QueueType = "classic" | "quorum";

export interface HostEntry {
  readonly id: string;
  readonly name: string;
  readonly defaultQueueType: QueueType;
}

export interface ExchangeEntry {
  readonly id: string;
  readonly hostId: string;
  readonly name: string;
  readonly type: MatchType | typeof DELAYED_TYPE;
  /** The same as `type`, but for a delayed exchange. */
  readonly matchType: MatchType;
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly internal: boolean;
  readonly alternate?: string | undefined;
  /** A field table in base64. */
  readonly arguments: string;
  /** It is gone once this process has ended. */
  readonly boundTo?: Process | undefined;
}

export interface BindingEntry {
  readonly sourceId: string;
  readonly destinationType: "queue" | "exchange";
  readonly destinationId: string;
  readonly routingKey: string;
  /** A field table in base64, in the order of its names. */
  readonly arguments: string;
}

export const newId = (): string => randomBytes(12).toString("base64url");

export const hostKey = (name: string): string => `h/${name}`;
export const exchangeKey = (hostId: string, name: string): string => `x/${hostId}/${name}`;
export const stampKey = (exchangeId: string): string => `s/${exchangeId}`;

export function bindingKey(binding: BindingEntry): string {
  const identity = [binding.sourceId, binding.destinationId, binding.routingKey, binding.arguments];
  return `b/${createHash("sha256").update(JSON.stringify(identity)).digest().toString("base64url", 0, 18)}`;
}

export const encodeEntry = (entry: HostEntry | ExchangeEntry | BindingEntry | { stamp: string }): Buffer =>
  Buffer.from(JSON.stringify({ version: VERSION, ...entry }));

/** Throws for an entry that a later release wrote. */
export function decodeEntry<Entry>(value: Buffer): Entry {
  const { version, ...entry } = JSON.parse(value.toString());
  if (version !== VERSION) throw new Error(`Its version is ${version}, and this release reads ${VERSION}`);
  return entry;
}

export const packTable = (table: FieldTable): string => encodeTable(table).toString("base64");
export const unpackTable = (packed: string): FieldTable => decodeTable(Buffer.from(packed, "base64"));

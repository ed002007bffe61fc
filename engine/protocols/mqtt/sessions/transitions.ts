/** What a connect, a disconnect and the passing of time make of a session. Pure. */
import { type ConnectionId, expiryOf, type SessionRecord, storedWillOf, willTimeOf } from "./stored";
import type { Closure, ConnectRequest } from "./types";

export interface Transition {
  /** Null if the session has ended and no other follows it. */
  readonly record: SessionRecord | null;
  /** The record whose will falls due. */
  readonly willOf: SessionRecord | undefined;
}

export const UNANNOUNCED: Closure = { publishesWill: true };

/** A will is due at the end of its delay or of the session, whichever comes first. */
export function afterTime(record: SessionRecord, now: number): Transition {
  if (expiryOf(record) <= now) return { record: null, willOf: record };
  if (willTimeOf(record) <= now) return { record: { ...record, will: undefined }, willOf: record };
  return { record, willOf: undefined };
}

export function afterClose(record: SessionRecord, closure: Closure, now: number): Transition {
  const offline: SessionRecord = {
    ...record,
    generation: record.generation + 1,
    since: now,
    connection: undefined,
    expirySeconds: closure.expirySeconds ?? record.expirySeconds,
    will: closure.publishesWill ? record.will : undefined,
  };
  return afterTime(offline, now);
}

export interface Arrival extends ConnectRequest {
  readonly connection: ConnectionId;
  /** For the session, if it is a new one. */
  readonly newId: string;
}

/** `before` is the client id's session with no connection. Resuming it cancels a will that still waits. */
export function afterConnect(
  before: Transition | undefined,
  arrival: Arrival,
  now: number,
): Transition & { readonly record: SessionRecord } {
  const offline = before?.record ?? undefined;
  const resumed = arrival.cleanStart ? undefined : offline;
  const record: SessionRecord = {
    id: resumed?.id ?? arrival.newId,
    clientId: arrival.clientId,
    generation: (resumed?.generation ?? 0) + 1,
    userName: arrival.userName,
    owner: arrival.owner,
    createdAt: resumed?.createdAt ?? now,
    since: now,
    expirySeconds: arrival.expirySeconds,
    connection: arrival.connection,
    will: arrival.will && storedWillOf(arrival.will),
  };
  return { record, willOf: before?.willOf ?? (resumed ? undefined : offline) };
}

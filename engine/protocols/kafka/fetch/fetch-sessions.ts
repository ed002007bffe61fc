import { randomInt } from "node:crypto";
import { ERROR, Refusal } from "../errors";
import type { LongPoll } from "../long-poll";
import type { RequestOf } from "../wire/apis";
import { FetchSession } from "./fetch-session";

/** In all of a node's sessions together. */
const MAX_PARTITIONS = 250_000;
/** A session that has been unused for this long gives way to one that needs the room. */
const STALE_AFTER_MS = 120_000;
const EPOCH = { open: 0, none: -1, last: 2 ** 31 - 1 } as const;

const NOT_FOUND = new Refusal(ERROR.FETCH_SESSION_ID_NOT_FOUND, "The connection has no such fetch session");
const WRONG_EPOCH = new Refusal(ERROR.INVALID_FETCH_SESSION_EPOCH, "The fetch session expects another epoch");

/**
 * A node's fetch sessions. Each belongs to one connection, known by its long poll, and ends with it: clients
 * open a new session after a reconnect anyway, and no client can then touch another's.
 */
export class FetchSessions {
  /** The least recently used first. */
  private readonly sessions = new Map<LongPoll, FetchSession>();
  private weight = 0;

  constructor(private readonly maxPartitions = MAX_PARTITIONS) {}

  /** Undefined if the request wants no session, or there is no room for one. */
  sessionFor(request: RequestOf<"Fetch">, owner: LongPoll): FetchSession | Refusal | undefined {
    const { sessionId, sessionEpoch } = request;
    const current = this.sessions.get(owner);
    if (sessionEpoch === EPOCH.none) {
      if (current?.id === sessionId) this.closeFor(owner);
      return undefined;
    }
    if (sessionEpoch === EPOCH.open) {
      this.closeFor(owner);
      // A full request forgets nothing.
      const whole = { ...request, forgottenTopics: [] };
      return owner.cancelled
        ? undefined
        : this.advance(new FetchSession(randomInt(1, EPOCH.last), owner), whole, owner);
    }
    if (current?.id !== sessionId) return NOT_FOUND;
    if (current.epoch !== sessionEpoch) return WRONG_EPOCH;
    return this.advance(current, request, owner) ?? NOT_FOUND;
  }

  closeFor(owner: LongPoll): void {
    const session = this.sessions.get(owner);
    if (!session) return;
    this.sessions.delete(owner);
    this.weight -= session.weight;
    session.close();
  }

  /** Closes the session if it does not fit. */
  private advance(
    session: FetchSession,
    request: RequestOf<"Fetch">,
    owner: LongPoll,
  ): FetchSession | undefined {
    this.weight -= session.weight;
    session.update(request);
    this.weight += session.weight;
    session.epoch = session.epoch === EPOCH.last ? 1 : session.epoch + 1;
    session.usedAt = performance.now();
    this.sessions.delete(owner);
    this.sessions.set(owner, session);
    for (const [other, { usedAt }] of this.sessions) {
      if (this.weight <= this.maxPartitions || session.usedAt - usedAt < STALE_AFTER_MS) break;
      this.closeFor(other);
    }
    if (this.weight <= this.maxPartitions) return session;
    this.closeFor(owner);
    return undefined;
  }
}

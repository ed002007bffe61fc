import type { Marker } from "../../../records/marker";
import { FENCED, NOT_OPEN, STILL_ENDING, UNKNOWN_PRODUCER } from "./refusals";

/** One more is kept for the marker that fences a producer. */
const MAX_EPOCH = 2 ** 15 - 2;
export const ID_EXPIRY_MS = 7 * 24 * 60 * 60 * 1000;

export const STATES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
] as const;

export interface Identity {
  readonly producerId: number;
  readonly producerEpoch: number;
}

export interface Transaction {
  readonly startedAt: number;
  /** The partitions and groups that get a marker, as `participants.ts` names them. */
  readonly participants: Set<string>;
}

export type Ending = Transaction & { readonly marker: Marker };

export interface ProducerFields {
  identity: Identity;
  /** Who it was before it asked for a new epoch, or timed out. That one may still ask, or ask again. */
  previous: Identity | undefined;
  timeoutMs: number;
  /** Of its latest transaction. */
  number: number;
  open: Transaction | undefined;
  /** Decided, and not known to have all its markers. The next may already be `open` beside it. */
  ending: Ending | undefined;
  /** How the last transaction of this epoch was decided, or that of `previous` which timed out. */
  outcome: "commit" | "abort" | undefined;
  changedAt: number;
}

const isSame = (a: Identity, b: Identity | undefined): boolean =>
  a.producerId === b?.producerId && a.producerEpoch === b.producerEpoch;

/**
 * One transactional id, as a state machine with no I/O. Its methods throw a Refusal or change `fields`. A change
 * must be committed before its answer leaves, and before any marker of `ending` is sent.
 */
export class TransactionalProducer {
  /** Whoever stores the fields clears it. */
  isUnsaved = false;

  constructor(readonly fields: ProducerFields) {}

  static create(producerId: number, timeoutMs: number, now: number): TransactionalProducer {
    const producer = new TransactionalProducer({
      identity: { producerId, producerEpoch: 0 },
      previous: undefined,
      timeoutMs,
      number: 0,
      open: undefined,
      ending: undefined,
      outcome: undefined,
      changedAt: now,
    });
    producer.isUnsaved = true;
    return producer;
  }

  get state(): (typeof STATES)[number] {
    const { open, ending, outcome } = this.fields;
    if (open) return "Ongoing";
    if (ending) return ending.marker.commits ? "PrepareCommit" : "PrepareAbort";
    if (!outcome) return "Empty";
    return outcome === "commit" ? "CompleteCommit" : "CompleteAbort";
  }

  isHeldBy(caller: Identity): boolean {
    return isSame(caller, this.fields.identity);
  }

  /** Starts a new epoch, which aborts what is open. `caller` is absent for a producer that has just started. */
  restart(caller: Identity | undefined, timeoutMs: number, spareId: number, now: number): Identity {
    const { fields } = this;
    if (caller && !this.isHeldBy(caller)) {
      if (!isSame(caller, fields.previous)) throw FENCED;
      if (fields.identity.producerEpoch <= MAX_EPOCH) return fields.identity;
    }
    this.fence(now);
    if (fields.identity.producerEpoch > MAX_EPOCH)
      fields.identity = { producerId: spareId, producerEpoch: 0 };
    Object.assign(fields, { previous: caller, timeoutMs, outcome: undefined });
    return fields.identity;
  }

  /** The producer may write to them only once the transaction before has all its markers. */
  add(caller: Identity, participants: readonly string[], now: number): void {
    const { fields } = this;
    this.requireCurrent(caller);
    for (const participant of participants) {
      if (fields.open?.participants.has(participant)) continue;
      if (!fields.open) fields.number++;
      fields.open ??= { startedAt: now, participants: new Set() };
      fields.open.participants.add(participant);
      this.noteChange(now);
    }
  }

  end(caller: Identity, commits: boolean, now: number): void {
    const { fields } = this;
    const outcome = commits ? "commit" : "abort";
    // It gives up a transaction that has timed out, and can then ask for a new epoch.
    if (!commits && !fields.open && fields.outcome === outcome && isSame(caller, fields.previous)) return;
    this.requireCurrent(caller);
    if (fields.open) this.decide(fields.identity, commits, now);
    else if (fields.outcome !== outcome) throw NOT_OPEN;
  }

  /** The number of the open transaction, if it has the participant. */
  confirm(caller: Identity, participant: string): number {
    this.requireCurrent(caller);
    if (!this.fields.open?.participants.has(participant)) throw NOT_OPEN;
    return this.fields.number;
  }

  /** Aborts a transaction that has been open for too long, in an epoch that its producer does not have. */
  tick(now: number): void {
    const { identity, open, ending, timeoutMs } = this.fields;
    if (!open || ending || now < open.startedAt + timeoutMs) return;
    this.fence(now);
    this.fields.previous = identity;
  }

  /** This need not be stored at once, since a marker can be sent any number of times. */
  noteMarked(): void {
    this.fields.ending = undefined;
  }

  hasExpired(now: number): boolean {
    const { open, ending, changedAt } = this.fields;
    return !open && !ending && now >= changedAt + ID_EXPIRY_MS;
  }

  private fence(now: number): void {
    const { producerId, producerEpoch } = this.fields.identity;
    const next = { producerId, producerEpoch: producerEpoch + 1 };
    if (this.fields.open) this.decide(next, false, now);
    this.fields.identity = next;
    this.noteChange(now);
  }

  private decide(identity: Identity, commits: boolean, now: number): void {
    const { fields } = this;
    if (fields.ending) throw STILL_ENDING;
    fields.ending = {
      ...(fields.open as Transaction),
      marker: { ...identity, number: fields.number, commits },
    };
    fields.open = undefined;
    fields.outcome = commits ? "commit" : "abort";
    this.noteChange(now);
  }

  private requireCurrent(caller: Identity): void {
    const { identity } = this.fields;
    if (caller.producerId !== identity.producerId) throw UNKNOWN_PRODUCER;
    if (caller.producerEpoch !== identity.producerEpoch || caller.producerEpoch > MAX_EPOCH) throw FENCED;
  }

  private noteChange(now: number): void {
    this.fields.changedAt = now;
    this.isUnsaved = true;
  }
}

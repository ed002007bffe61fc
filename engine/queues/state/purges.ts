import type { StoredPurge } from "./stored-state";

/** Longer than a caller goes on asking. */
const KEPT_MS = 120_000;
const MAX_KEPT = 16;

/** A queue's latest purges. They are stored with what they removed, so each happens once. */
export class Purges {
  constructor(private recent: readonly StoredPurge[] = []) {}

  countOf(ticket: string): number | undefined {
    return this.recent.find((purge) => purge.ticket === ticket)?.count;
  }

  add(ticket: string, count: number): void {
    this.recent = [...this.recent, { ticket, count, time: Date.now() }].slice(-MAX_KEPT);
  }

  toStored(): readonly StoredPurge[] | undefined {
    const last = this.recent.at(-1);
    return last && Date.now() - last.time < KEPT_MS ? this.recent : undefined;
  }
}

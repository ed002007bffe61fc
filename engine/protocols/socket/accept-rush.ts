/**
 * libuv accepts one connection of a port in each turn of the event loop. Busy clients make turns long, so a crowd
 * would wait in the kernel for minutes, and every newcomer behind it. While connections keep coming, this holds
 * the others back for about half of the time, in which turns are short.
 */
const SLOW_TURN_MS = 2;
const MIN_RUSH_MS = 5;
const MAX_RUSH_MS = 250;

export class AcceptRush {
  private isOn = false;
  private isWatching = false;
  private hasAccepted = false;
  private turnEndedAt: number | undefined;
  private lengthMs = 0;
  private endsAt: number | undefined;
  private waiters = new Set<{ wake(): void }>();

  onAccepted(): void {
    this.hasAccepted = true;
    if (!this.isWatching) setImmediate(this.onTurnEnd);
    this.isWatching = true;
  }

  /** If so, `waiter` is woken when the rush is over. */
  holdsBack(waiter: { wake(): void }): boolean {
    if (this.isOn) this.waiters.add(waiter);
    return this.isOn;
  }

  private readonly onTurnEnd = (): void => {
    const now = performance.now();
    const turnMs = now - (this.turnEndedAt ?? now);
    this.isWatching = this.hasAccepted;
    this.hasAccepted = false;
    this.turnEndedAt = this.isWatching ? now : undefined;
    if (this.isOn) {
      // Its first turn still has work from before, and does not count.
      this.endsAt ??= now + this.lengthMs;
      if (!this.isWatching || now >= this.endsAt) this.end();
    } else if (this.isWatching && turnMs > SLOW_TURN_MS) {
      this.isOn = true;
      this.lengthMs = Math.min(MAX_RUSH_MS, Math.max(MIN_RUSH_MS, turnMs));
    }
    // After `end`, so that those it wakes have their turn before the next rush.
    if (this.isWatching) setImmediate(this.onTurnEnd);
  };

  private end(): void {
    const { waiters } = this;
    this.isOn = false;
    this.endsAt = undefined;
    this.waiters = new Set();
    for (const waiter of waiters) waiter.wake();
  }
}

/** One for each event loop. */
export const acceptRush = new AcceptRush();

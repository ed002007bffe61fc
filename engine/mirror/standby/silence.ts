/** Two machines' clocks may run this much apart in rate. */
const DRIFT = 1.05;
const LOOKS_PER_LEASE = 8;

/**
 * How long a lease entry has stayed the newest. Only time in which the bucket was seen to work counts, so after an
 * outage the holder gets the chance to renew. It never exceeds the time since the entry's write began.
 */
export class Silence {
  private number: number | undefined;
  private silentMs = 0;
  private lookedAt: number | undefined;

  constructor(private readonly now = (): number => performance.now()) {}

  /** After a look that showed `number`. Gives the time until the next, and 0 once the lease is over. */
  note(number: number, leaseMs: number): number {
    const now = this.now();
    const pollMs = leaseMs / LOOKS_PER_LEASE;
    if (number === this.number) this.silentMs += Math.min(now - (this.lookedAt ?? now), 2 * pollMs);
    else this.silentMs = 0;
    this.number = number;
    this.lookedAt = now;
    return Math.ceil(Math.max(0, Math.min(pollMs, DRIFT * leaseMs - this.silentMs)));
  }

  onLookFailed(): void {
    this.lookedAt = undefined;
  }

  reset(): void {
    this.number = undefined;
  }
}

/** How fast each user publishes on this node, over all its connections and protocols. */
import type { Identity, UserLimits } from "./types";

/** What a user that has been quiet may send at once. */
const BURST_MS = 1000;
/** Waiters wake no more often, and then send all that has become due. */
const MIN_WAIT_MS = 20;
const MAX_TIMER_MS = 60_000;

/** A publish is charged after it is let in, so one of any size passes, and the next waits until it is paid for. */
export class UserRate {
  private readonly msPerMessage: number;
  private readonly msPerByte: number;
  /** When all that was charged will have been paid for. */
  private messagesPaidAt = Number.NEGATIVE_INFINITY;
  private bytesPaidAt = Number.NEGATIVE_INFINITY;
  private waiters = new Set<{ wake(): void }>();

  constructor(
    readonly limits: UserLimits,
    private readonly now = () => performance.now(),
  ) {
    this.msPerMessage = 1000 / (limits.messagesPerSecond ?? Number.POSITIVE_INFINITY);
    this.msPerByte = 1000 / (limits.bytesPerSecond ?? Number.POSITIVE_INFINITY);
  }

  /** Until the user may publish again. */
  get waitMs(): number {
    return Math.max(0, Math.ceil(Math.max(this.messagesPaidAt, this.bytesPaidAt) - this.now()));
  }

  charge(messages: number, bytes: number): void {
    const earliest = this.now() - BURST_MS;
    this.messagesPaidAt = Math.max(earliest, this.messagesPaidAt) + messages * this.msPerMessage;
    this.bytesPaidAt = Math.max(earliest, this.bytesPaidAt) + bytes * this.msPerByte;
  }

  /** Whether the user may publish now. If not, `waiter` is woken when it may. */
  admits(waiter: { wake(): void }): boolean {
    const { waitMs } = this;
    if (waitMs === 0) return true;
    if (this.waiters.size === 0)
      setTimeout(() => this.wakeAll(), Math.min(MAX_TIMER_MS, Math.max(MIN_WAIT_MS, waitMs))).unref();
    this.waiters.add(waiter);
    return false;
  }

  /** The first to wake may use up all there is, so they take turns at being first. */
  private wakeAll(): void {
    const [first, ...others] = this.waiters;
    this.waiters = new Set();
    for (const waiter of [...others, first]) waiter?.wake();
  }
}

export class UserRates {
  private readonly byUser = new Map<string, UserRate>();

  /** Absent for a user with no rates. New rates start with nothing owed. Keep it only until `Access.version` changes. */
  of({ user }: Identity): UserRate | undefined {
    if (!user) return undefined;
    const { messagesPerSecond, bytesPerSecond } = user.limits;
    if (messagesPerSecond === undefined && bytesPerSecond === undefined) {
      this.byUser.delete(user.name);
      return undefined;
    }
    const known = this.byUser.get(user.name);
    if (
      known?.limits.messagesPerSecond === messagesPerSecond &&
      known?.limits.bytesPerSecond === bytesPerSecond
    )
      return known;
    const rate = new UserRate(user.limits);
    this.byUser.set(user.name, rate);
    return rate;
  }
}

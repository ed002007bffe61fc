/**
 * Slows the guessing of passwords. An address alone is never locked out, since a fleet may share it; nor is a user
 * locked out where it has logged in before, unless the guesses come from there.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../common/errors";

/** By who is counted: the failures that cost nothing. Each further one doubles a wait that starts at a second. */
const FREE_FAILURES = { pair: 5, user: 50, address: 50 } as const;
const MAX_WAIT_MS = 60_000;
const FORGET_MS = 15 * 60_000;
/** An address that fails often waits this long for each refusal, and for nothing else. */
const REFUSAL_DELAY_MS = 2_000;
const MAX_ENTRIES = 200_000;
const KEPT_GUESSES = 8;

interface Tally {
  failures: number;
  lastAt: number;
  /** A device that repeats one stale password is not guessing. */
  guesses: string[];
}

/** Drops its oldest entry when full. */
class Recent<Value> extends Map<string, Value> {
  renew(key: string, value: Value): void {
    this.delete(key);
    this.set(key, value);
    if (this.size > MAX_ENTRIES) this.delete(this.keys().next().value as string);
  }
}

export interface Attempt {
  readonly user: string;
  readonly address: string;
  /** A keyed digest of what was tried, if that shows. */
  readonly guess: string | undefined;
}

const pairOf = ({ user, address }: Attempt): string => `${address} ${user}`;

export class Throttle {
  private readonly tallies = {
    pair: new Recent<Tally>(),
    user: new Recent<Tally>(),
    address: new Recent<Tally>(),
  };
  private readonly familiar = new Recent<true>();

  constructor(private readonly now: () => number) {}

  /** Ask before a check and after it too, or guesses made side by side would all be answered. */
  admit(attempt: Attempt): void {
    const pair = pairOf(attempt);
    const userWaitMs = this.familiar.has(pair) ? 0 : this.waitMsOf("user", attempt.user);
    const waitMs = Math.max(this.waitMsOf("pair", pair), userWaitMs);
    if (waitMs > 0)
      throw new BrokerError(
        "TOO_MANY_ATTEMPTS",
        `Too many logins have failed. Try again in ${Math.ceil(waitMs / 1000)} s`,
      );
  }

  /** Failures are not forgiven, since a fleet's logins would keep clearing an attacker's count. */
  onSuccess(attempt: Attempt): void {
    this.familiar.renew(pairOf(attempt), true);
  }

  /** Resolves when the refusal may be sent. */
  async onFailure(attempt: Attempt): Promise<void> {
    const { user, address, guess } = attempt;
    const isRepeat = guess !== undefined && this.tallyOf("pair", pairOf(attempt))?.guesses.includes(guess);
    if (!isRepeat) {
      this.count("pair", pairOf(attempt), guess);
      this.count("user", user, undefined);
      this.count("address", address, undefined);
    }
    if ((this.tallyOf("address", address)?.failures ?? 0) > FREE_FAILURES.address)
      await sleep(REFUSAL_DELAY_MS, undefined, { ref: false });
  }

  private tallyOf(kind: keyof typeof FREE_FAILURES, key: string): Tally | undefined {
    const tally = this.tallies[kind].get(key);
    return tally && this.now() - tally.lastAt < FORGET_MS ? tally : undefined;
  }

  private waitMsOf(kind: keyof typeof FREE_FAILURES, key: string): number {
    const tally = this.tallyOf(kind, key);
    if (!tally || tally.failures <= FREE_FAILURES[kind]) return 0;
    return (
      tally.lastAt + Math.min(MAX_WAIT_MS, 500 * 2 ** (tally.failures - FREE_FAILURES[kind])) - this.now()
    );
  }

  private count(kind: keyof typeof FREE_FAILURES, key: string, guess: string | undefined): void {
    const { failures = 0, guesses = [] } = this.tallyOf(kind, key) ?? {};
    const kept = guess === undefined ? guesses : [guess, ...guesses].slice(0, KEPT_GUESSES);
    this.tallies[kind].renew(key, { failures: failures + 1, lastAt: this.now(), guesses: kept });
  }
}

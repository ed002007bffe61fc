import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";

const POLL_MS = 50;

/** The lifetime of a cell or a fixture. A failure anywhere in it ends every wait, so no loop outlives it. */
export class Scope {
  readonly #controller = new AbortController();
  readonly #cleanups: (() => unknown)[] = [];

  constructor() {
    // Every wait listens, and a load may have hundreds at once.
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The first failure is the one that is reported. */
  fail(error: unknown): void {
    this.#controller.abort(error);
  }

  /** Cleanups run last to first, and must bound their own time. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Settles as `work` does, or rejects as soon as the scope fails. */
  race<Value>(work: Promise<Value>): Promise<Value> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const onFailure = (): void => reject(signal.reason);
      if (signal.aborted) onFailure();
      signal.addEventListener("abort", onFailure);
      work.then(resolve, reject).finally(() => signal.removeEventListener("abort", onFailure));
    });
  }

  sleep(durationMs: number): Promise<void> {
    return this.race(delay(durationMs));
  }

  async until(isDone: () => boolean | Promise<boolean>, pollMs = POLL_MS): Promise<void> {
    while (!(await this.race(Promise.resolve(isDone())))) await this.sleep(pollMs);
  }

  /** Runs `work` in an inner scope that is closed afterwards, and that fails after `timeoutMs`. */
  async within<Value>(timeoutMs: number, work: (scope: Scope) => Promise<Value>): Promise<Value> {
    const inner = new Scope();
    const timer = setTimeout(() => inner.fail(new TimeoutError(timeoutMs)), timeoutMs);
    try {
      return await this.race(inner.race(work(inner)));
    } finally {
      clearTimeout(timer);
      await inner.close();
    }
  }

  /** Runs every cleanup, and then throws if one of them did. */
  async close(): Promise<void> {
    this.fail(new Error("The scope has closed"));
    const errors: unknown[] = [];
    for (let cleanup = this.#cleanups.pop(); cleanup; cleanup = this.#cleanups.pop()) {
      try {
        await cleanup();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}

export class TimeoutError extends Error {
  constructor(timeoutMs: number) {
    super(`Not done after ${timeoutMs / 1000} s`);
  }
}

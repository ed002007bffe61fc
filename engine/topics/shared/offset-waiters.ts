interface Waiter {
  readonly offset: number;
  settle(error?: Error): void;
}

/** Those who wait for an offset to be reached. They are few: about one for each group of writes. */
export class OffsetWaiters {
  private readonly waiting = new Set<Waiter>();

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** Resolves with false if `timeoutMs` passes first. */
  wait(offset: number, timeoutMs: number): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const end = (): void => {
        clearTimeout(timer);
        this.waiting.delete(waiter);
      };
      const waiter = {
        offset,
        settle(error?: Error): void {
          end();
          if (error) reject(error);
          else resolve(true);
        },
      };
      const giveUp = (): void => {
        end();
        resolve(false);
      };
      const timer = Number.isFinite(timeoutMs) ? setTimeout(giveUp, timeoutMs) : undefined;
      this.waiting.add(waiter);
    });
  }

  onReached(offset: number): void {
    for (const waiter of this.waiting) if (waiter.offset <= offset) waiter.settle();
  }

  failAll(error: Error): void {
    for (const waiter of this.waiting) waiter.settle(error);
  }
}

export interface Waiter {
  /** Rises with each delivery on this node. */
  readonly servedAt: number;
  wake(): void;
}

/** Consumers that found no room in something that they share. */
export class Waiters {
  private readonly waiting = new Set<Waiter>();

  get size(): number {
    return this.waiting.size;
  }

  add(waiter: Waiter): void {
    this.waiting.add(waiter);
  }

  /** The one served longest ago goes first, so that a busy queue cannot take all the room every time. */
  wakeAll(): void {
    if (this.waiting.size === 0) return;
    const waiters = [...this.waiting].sort((one, other) => one.servedAt - other.servedAt);
    this.waiting.clear();
    for (const waiter of waiters) waiter.wake();
  }
}

import { Fifo } from "./fifo";

/** Runs tasks one after another for each key, and keeps nothing for a key that has none. */
export class SerialByKey<Key> {
  private readonly lastByKey = new Map<Key, Promise<unknown>>();

  run<Result>(key: Key, task: () => Promise<Result>): Promise<Result> {
    const result = this.lastByKey.get(key)?.then(task) ?? task();
    const release = (): void => {
      if (this.lastByKey.get(key) === last) this.lastByKey.delete(key);
    };
    const last = result.then(release, release);
    this.lastByKey.set(key, last);
    return result;
  }

  isBusy(key: Key): boolean {
    return this.lastByKey.has(key);
  }

  async idle(): Promise<void> {
    while (this.lastByKey.size > 0) await Promise.all(this.lastByKey.values());
  }
}

/** Calls `task` for each item, a few at a time. After a failure it starts no more, and rejects once all end. */
export async function forEachConcurrently<Item>(
  items: Iterable<Item>,
  concurrency: number,
  task: (item: Item) => Promise<unknown>,
): Promise<void> {
  const iterator = items[Symbol.iterator]();
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    for (let next = iterator.next(); !next.done && errors.length === 0; next = iterator.next()) {
      await task(next.value).catch((error) => errors.push(error));
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  if (errors.length > 0) throw errors[0];
}

/** Runs up to `limit` tasks at once, and the others in turn. */
export class Semaphore {
  private running = 0;
  private readonly waiting = new Fifo<() => void>();

  constructor(private readonly limit: number) {}

  /** A task that need not wait starts before this returns. */
  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.running < this.limit) this.running++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }
}

/** Lets all who ask while a round of `task` runs share the next one. */
export class SharedRounds {
  private running: Promise<unknown> = Promise.resolve();
  private waiting: Promise<void> | undefined;

  constructor(private readonly task: () => Promise<void>) {}

  /** Resolves when a round that began after this call has ended. */
  next(): Promise<void> {
    this.waiting ??= this.running.then(() => {
      this.waiting = undefined;
      const round = this.task();
      this.running = round.catch(() => {});
      return round;
    });
    return this.waiting;
  }
}

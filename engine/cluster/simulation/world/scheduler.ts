/** Virtual time and the one source of chance. Each event runs alone, and its microtasks end before the next. */
import { type Random, seeded } from "../../../testing/random";

interface Event {
  readonly time: number;
  readonly order: number;
  readonly actor: Actor;
  run(): void;
}

const precedes = (a: Event, b: Event): boolean => a.time < b.time || (a.time === b.time && a.order < b.order);

/** Whose events these are. Those of a paused one wait, and those of an ended one never run. */
export class Actor {
  isAlive = true;
  /** Set while it is paused. */
  backlog: Event[] | undefined;

  constructor(private readonly scheduler: Scheduler) {}

  get isRunning(): boolean {
    return this.isAlive && !this.backlog;
  }

  after(delayMs: number, run: () => void): void {
    this.scheduler.add(this, delayMs, run);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  every(pauseMs: number, run: () => void): void {
    const repeat = (): void => {
      run();
      this.after(pauseMs, repeat);
    };
    this.after(this.scheduler.random.below(pauseMs), repeat);
  }

  pause(): void {
    this.backlog ??= [];
  }

  resume(): void {
    for (const { run } of this.backlog ?? []) this.after(0, run);
    this.backlog = undefined;
  }
}

export class Scheduler {
  readonly random: Random;
  /** For all that is no node's: the network, etcd, faults and checks. */
  readonly outside = new Actor(this);
  nowMs = 0;
  eventCount = 0;
  /** Set to get a line for all that happens. */
  onTrace: ((line: string) => void) | undefined;
  private readonly heap: Event[] = [];
  private added = 0;
  private ending: { readonly error: unknown } | undefined;

  constructor(seed: number) {
    this.random = seeded(seed);
  }

  add(actor: Actor, delayMs: number, run: () => void): void {
    const { heap } = this;
    const event = { time: this.nowMs + delayMs, order: this.added++, actor, run };
    let at = heap.length;
    for (; at > 0 && precedes(event, heap[(at - 1) >> 1] as Event); at = (at - 1) >> 1)
      heap[at] = heap[(at - 1) >> 1] as Event;
    heap[at] = event;
  }

  /** Mostly about `usualMs`, with the long tail that reorders things. */
  latency(usualMs: number): number {
    const draw = this.random.below(1_000);
    return this.random.below(2 * usualMs * (draw < 3 ? 100 : draw < 40 ? 10 : 1) + 1);
  }

  trace(describe: () => string): void {
    this.onTrace?.(`${String(this.nowMs).padStart(6)} ${describe()}`);
  }

  /** No more events run. The first call decides how `run` ends. */
  end(error?: unknown): void {
    this.ending ??= { error };
  }

  /** For a check that the product calls, and whose failure it must not catch. */
  guard(check: () => void): void {
    try {
      check();
    } catch (error) {
      this.end(error);
    }
  }

  /** Resolves with the error that ended it, if one did. */
  run(): Promise<unknown> {
    return new Promise((resolve) => {
      // Node empties the microtask queue before it runs a tick that a microtask has added.
      const stepWhenDrained = (): void => process.nextTick(step);
      const drained = Promise.resolve();
      const step = (): void => {
        if (this.ending) {
          resolve(this.ending.error);
          return;
        }
        this.guard(() => this.runNext());
        void drained.then(stepWhenDrained);
      };
      void drained.then(stepWhenDrained);
    });
  }

  private runNext(): void {
    const event = this.takeFirst();
    this.nowMs = event.time;
    this.eventCount++;
    if (event.actor.isRunning) event.run();
    else event.actor.backlog?.push(event);
  }

  private takeFirst(): Event {
    const { heap } = this;
    const [first, last] = [heap[0] as Event, heap.pop() as Event];
    if (first === last) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1] as Event, heap[child] as Event)) child++;
      if (!precedes(heap[child] as Event, last)) break;
      heap[at] = heap[child] as Event;
      at = child;
    }
    heap[at] = last;
    return first;
  }
}

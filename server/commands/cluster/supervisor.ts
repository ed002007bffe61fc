import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../engine/common/errors";

export interface Child {
  readonly pid: number;
  readonly exited: Promise<unknown>;
  stop(): Promise<void>;
}

/** `before` is the process that ended, whose ports the new one keeps. A failed start leaves no process. */
export type Start<Process> = (signal: AbortSignal, before?: Process) => Promise<Process>;

/** Starts each of its processes again a while after it ends. */
export class Supervisor {
  private readonly stopping = new AbortController();
  private readonly stopped = new Promise((resolve) =>
    this.stopping.signal.addEventListener("abort", resolve),
  );
  private readonly lives: Promise<void>[] = [];

  constructor(
    private readonly delayMs: number,
    private readonly say: (line: string) => void,
  ) {}

  /** Settles with the first start, which is not tried again. */
  async run<Process extends Child>(name: string, start: Start<Process>): Promise<Process> {
    this.stopping.signal.throwIfAborted();
    const first = start(this.stopping.signal);
    this.lives.push(
      first.then(
        (child) => this.keepRunning(name, start, child),
        () => {},
      ),
    );
    return first;
  }

  /** Resolves when every process has ended, with those that were starting. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.lives);
  }

  private async keepRunning<Process extends Child>(
    name: string,
    start: Start<Process>,
    first: Process,
  ): Promise<void> {
    const { signal } = this.stopping;
    let child = first;
    for (;;) {
      await Promise.race([child.exited, this.stopped]);
      if (signal.aborted) return child.stop();
      this.say(`${name} is down. It starts again in ${this.delayMs / 1000} s`);
      try {
        await sleep(this.delayMs, undefined, { signal });
        child = await start(signal, child);
        this.say(`${name} is back, with pid ${child.pid}`);
      } catch (error) {
        if (!signal.aborted) this.say(messageOf(error));
      }
    }
  }
}

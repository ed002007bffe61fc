import { logLevelOf, messageOf } from "./errors";
import type { Logger } from "./logger";

/** Runs a background job again and again, never twice at once. A failed run is logged, and the next follows. */
export class Repeater {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(
    private readonly options: { name: string; pauseMs: number; logger: Logger; job: () => Promise<void> },
  ) {
    this.schedule();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.running;
  }

  private schedule(): void {
    const { name, pauseMs, logger, job } = this.options;
    this.timer = setTimeout(() => {
      this.running = job()
        .catch((error) => {
          if (!this.stopped)
            logger[logLevelOf(error)]({ job: name, error: messageOf(error) }, "A background job failed");
        })
        .then(() => {
          if (!this.stopped) this.schedule();
        });
    }, pauseMs).unref();
  }
}

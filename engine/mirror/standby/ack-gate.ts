import type { AckGate } from "../../cluster/commit-stream";
import type { BrokerError } from "../../common/errors";
import type { ProgressListener } from "../../storage/types";

/** Open until a moment on this machine's monotonic clock, which it reads anew for each acknowledgement. */
export class TimedGate implements AckGate {
  failure: BrokerError | undefined;
  private until = Number.POSITIVE_INFINITY;
  private readonly listeners = new Set<ProgressListener>();

  get isOpen(): boolean {
    return this.until === Number.POSITIVE_INFINITY || performance.now() < this.until;
  }

  get isLimited(): boolean {
    return this.until !== Number.POSITIVE_INFINITY;
  }

  openUntil(time: number): void {
    if (this.failure) return;
    this.until = time;
    this.notify();
  }

  /** For good. Those who wait get `failure`. */
  shut(failure: BrokerError): void {
    this.failure ??= failure;
    this.until = 0;
    this.notify();
  }

  notifyOnce(listener: ProgressListener): void {
    this.listeners.add(listener);
  }

  async whenOpen(): Promise<void> {
    while (!this.isOpen) {
      if (this.failure) throw this.failure;
      await new Promise<void>((onProgress) => this.notifyOnce({ onProgress }));
    }
  }

  private notify(): void {
    const listeners = [...this.listeners];
    this.listeners.clear();
    for (const listener of listeners) listener.onProgress();
  }
}

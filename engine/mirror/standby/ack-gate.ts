import type { AckGate } from "../../cluster/commit-stream";
import type { BrokerError } from "../../common/errors";
import type { ProgressListener } from "../../storage/types";

/** On both of this machine's clocks: the steady one stops while it is suspended, and the other can be set back. */
export interface Moment {
  readonly steadyMs: number;
  readonly wallMs: number;
}

export const momentIn = (ms: number): Moment => ({
  steadyMs: performance.now() + ms,
  wallMs: Date.now() + ms,
});

export const FOREVER = momentIn(Number.POSITIVE_INFINITY);
export const THE_PAST = momentIn(Number.NEGATIVE_INFINITY);

/** Open until either clock reaches a moment. It reads them anew for each acknowledgement. */
export class TimedGate implements AckGate {
  failure: BrokerError | undefined;
  private until = FOREVER;
  private readonly listeners = new Set<ProgressListener>();

  get isOpen(): boolean {
    const { until } = this;
    return until === FOREVER || (performance.now() < until.steadyMs && Date.now() < until.wallMs);
  }

  get isLimited(): boolean {
    return this.until !== FOREVER;
  }

  openUntil(moment: Moment): void {
    if (this.failure) return;
    this.until = moment;
    this.notify();
  }

  /** For good. Those who wait get `failure`. */
  shut(failure: BrokerError): void {
    this.failure ??= failure;
    this.until = THE_PAST;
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

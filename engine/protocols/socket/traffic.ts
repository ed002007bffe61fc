export interface ConnectionRates {
  readonly requests: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
}

const IDLE: ConnectionRates = { requests: 0, bytesIn: 0, bytesOut: 0 };

/** What one connection has carried. The hot path only adds to it, and its listener's one timer makes the rates. */
export class ConnectionTraffic {
  requests = 0;
  bytesIn = 0;
  bytesOut = 0;
  /** Per second, between the last two samples. */
  rates = IDLE;

  private sampled = IDLE;

  sample(elapsedMs: number): void {
    const { requests, bytesIn, bytesOut, sampled } = this;
    if (bytesIn === sampled.bytesIn && bytesOut === sampled.bytesOut && requests === sampled.requests) {
      this.rates = IDLE;
      return;
    }
    const seconds = elapsedMs / 1000;
    this.rates = {
      requests: (requests - sampled.requests) / seconds,
      bytesIn: (bytesIn - sampled.bytesIn) / seconds,
      bytesOut: (bytesOut - sampled.bytesOut) / seconds,
    };
    this.sampled = { requests, bytesIn, bytesOut };
  }
}

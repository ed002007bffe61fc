import type { ConnectionTraffic } from "../../socket/traffic";

/** Works from a connection's byte counts, so traffic costs it nothing. Any traffic is a sign of life. */
export class Heartbeat {
  private bytesIn = 0;
  private bytesOut = 0;
  private unheardMs = 0;
  private quietMs = 0;

  constructor(
    private readonly traffic: ConnectionTraffic,
    readonly timeoutMs: number,
  ) {}

  /** While we do not read from the client, its silence says nothing. */
  tick(elapsedMs: number, isReading: boolean): "send" | "dead" | undefined {
    const { bytesIn, bytesOut } = this.traffic;
    this.unheardMs = bytesIn === this.bytesIn && isReading ? this.unheardMs + elapsedMs : 0;
    this.quietMs = elapsedMs + (bytesOut === this.bytesOut ? this.quietMs : 0);
    this.bytesIn = bytesIn;
    this.bytesOut = bytesOut;
    if (this.unheardMs >= 2 * this.timeoutMs) return "dead";
    return this.quietMs >= this.timeoutMs / 2 ? "send" : undefined;
  }
}

/** The highest sequence that every in-sync replica holds. Synchronous, with no I/O. */
export class HighWatermark {
  /** Only rises. */
  sequence = 0;
  /** By position in the ISR. A member that has not been heard from holds the watermark down. */
  private readonly held: number[];

  constructor(private readonly isr: readonly number[]) {
    this.held = isr.map(() => 0);
  }

  acknowledge(nodeId: number, sequence: number): void {
    let lowest = Number.POSITIVE_INFINITY;
    for (let at = 0; at < this.isr.length; at++) {
      if (this.isr[at] === nodeId) this.held[at] = sequence;
      lowest = Math.min(lowest, this.held[at] as number);
    }
    if (lowest > this.sequence) this.sequence = lowest;
  }
}

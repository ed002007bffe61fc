import { Fifo } from "../../../../common/fifo";

/** What becomes of some publishes. */
export interface Fate {
  readonly state: "pending" | "stored" | "failed";
}

export const STORED: Fate = { state: "stored" };

/** Numbers a channel's publishes and answers them in order, so `multiple` never covers one that is pending. */
export class Confirms {
  private published = 0;
  private answered = 0;
  /** Runs of publishes that share a fate, and the number of each run's last. The open run is not among them. */
  private readonly fates = new Fifo<Fate>();
  private readonly lasts = new Fifo<number>();
  private openFate: Fate | undefined;

  constructor(private readonly send: (last: number, isMultiple: boolean, isStored: boolean) => void) {}

  add(fate: Fate): void {
    if (fate !== this.openFate) {
      this.endRun();
      this.openFate = fate;
    }
    this.published++;
  }

  /** Answers all that can be. */
  flush(): void {
    this.endRun();
    const { fates, lasts } = this;
    for (
      let state = fates.at(0)?.state;
      state !== undefined && state !== "pending";
      state = fates.at(0)?.state
    ) {
      let last = 0;
      while (fates.at(0)?.state === state) {
        fates.shift();
        last = lasts.shift() as number;
      }
      this.send(last, last > this.answered + 1, state === "stored");
      this.answered = last;
    }
  }

  private endRun(): void {
    if (!this.openFate) return;
    this.fates.push(this.openFate);
    this.lasts.push(this.published);
    this.openFate = undefined;
  }
}

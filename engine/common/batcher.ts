import { Fifo } from "./fifo";

interface Waiting<Item, Result> {
  readonly item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Does what is asked for in one turn of the loop, or while earlier batches run, with one call of `work`. */
export class Batcher<Item, Result> {
  private readonly waiting = new Fifo<Waiting<Item, Result>>();
  private running = 0;
  private isDue = false;

  /** `work` resolves with a result for each item, in their order. */
  constructor(
    private readonly limits: { readonly items: number; readonly running: number },
    private readonly work: (items: Item[]) => Promise<readonly Result[]>,
  ) {}

  run(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ item, resolve, reject });
      this.startSoon();
    });
  }

  private startSoon(): void {
    if (this.isDue || this.waiting.length === 0 || this.running === this.limits.running) return;
    this.isDue = true;
    setImmediate(() => void this.start());
  }

  private async start(): Promise<void> {
    const length = Math.min(this.waiting.length, this.limits.items);
    const batch = Array.from({ length }, () => this.waiting.shift() as Waiting<Item, Result>);
    this.isDue = false;
    this.running++;
    this.startSoon();
    try {
      const results = await this.work(batch.map(({ item }) => item));
      for (const [at, { resolve }] of batch.entries()) resolve(results[at] as Result);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    this.running--;
    this.startSoon();
  }
}

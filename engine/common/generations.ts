/**
 * The two halves of a cache. Its owner looks in `young`, then in `old`, and puts what it uses in `young`. So what
 * goes unused for a whole generation is dropped, with no walk over the entries.
 */
export class Generations<Table> {
  young: Table;
  old: Table;
  private youngBytes = 0;

  constructor(
    private readonly newTable: () => Table,
    private readonly maxYoungBytes: number,
    /** For what the owner remembers beside the tables. */
    private readonly onAged: () => void,
  ) {
    this.young = newTable();
    this.old = newTable();
  }

  age(): void {
    this.old = this.young;
    this.young = this.newTable();
    this.youngBytes = 0;
    this.onAged();
  }

  /** Counts what was put in `young`, and ends the generation when it is full. */
  weigh(bytes: number): void {
    this.youngBytes += bytes;
    if (this.youngBytes > this.maxYoungBytes) this.age();
  }
}

export const ROWS_PER_PAGE = 64;

export const pageNumberOf = (id: number): number => Math.floor(id / ROWS_PER_PAGE);

/**
 * Rows of numbers by id, outside the JavaScript heap: a million of them cost the collector next to nothing.
 * Ids are handed out in runs, so rows lie in dense pages. A row that was never set reads as zeros.
 */
export class RowTable {
  readonly pages = new Map<number, Float64Array>();
  private cachedNumber = -1;
  private cachedPage: Float64Array | undefined;

  constructor(readonly columnCount: number) {}

  get(id: number, column: number): number {
    return this.page(pageNumberOf(id))?.[this.cellOf(id, column)] ?? 0;
  }

  set(id: number, column: number, value: number): void {
    const number = pageNumberOf(id);
    const page =
      this.page(number) ?? this.setPage(number, new Float64Array(ROWS_PER_PAGE * this.columnCount));
    page[this.cellOf(id, column)] = value;
  }

  add(id: number, column: number, amount: number): void {
    this.set(id, column, this.get(id, column) + amount);
  }

  /** Zeroes a row, and frees its page if that was the last. */
  delete(id: number): void {
    const number = pageNumberOf(id);
    const page = this.page(number);
    page?.fill(0, this.cellOf(id, 0), this.cellOf(id, this.columnCount));
    if (!page?.every((cell) => cell === 0)) return;
    this.pages.delete(number);
    this.cachedNumber = -1;
  }

  setPage(number: number, page: Float64Array): Float64Array {
    this.pages.set(number, page);
    this.cachedNumber = -1;
    return page;
  }

  /** The ids whose `column` is not zero. */
  *idsWith(column: number): Generator<number> {
    for (const [number, page] of this.pages) {
      for (let row = 0; row < ROWS_PER_PAGE; row++) {
        if (page[row * this.columnCount + column] !== 0) yield number * ROWS_PER_PAGE + row;
      }
    }
  }

  private page(number: number): Float64Array | undefined {
    if (number !== this.cachedNumber) {
      this.cachedNumber = number;
      this.cachedPage = this.pages.get(number);
    }
    return this.cachedPage;
  }

  private cellOf(id: number, column: number): number {
    return (id % ROWS_PER_PAGE) * this.columnCount + column;
  }
}

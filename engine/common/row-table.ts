/** Few enough pages that finding one stays in the CPU's cache, at a million rows. */
const ROWS_PER_PAGE = 1_024;

/**
 * Rows of numbers by id, outside the JavaScript heap: a million of them cost the collector next to nothing.
 * Ids are handed out in runs, so rows lie in dense pages. A row that was never set reads as zeros.
 */
export class RowTable {
  private readonly pages = new Map<number, Float64Array>();
  /** The row last used, since its columns are used together. */
  private currentId = -1;
  private currentPage: Float64Array | undefined;
  private currentCell = 0;

  constructor(readonly columnCount: number) {}

  get(id: number, column: number): number {
    if (id !== this.currentId) this.moveTo(id);
    return this.currentPage ? (this.currentPage[this.currentCell + column] as number) : 0;
  }

  set(id: number, column: number, value: number): void {
    if (id !== this.currentId) this.moveTo(id);
    (this.currentPage ?? this.addPage())[this.currentCell + column] = value;
  }

  add(id: number, column: number, amount: number): void {
    this.set(id, column, this.get(id, column) + amount);
  }

  /** Zeroes a row, and frees its page if that was the last. */
  delete(id: number): void {
    this.moveTo(id);
    const { currentPage: page, currentCell: cell } = this;
    if (!page) return;
    page.fill(0, cell, cell + this.columnCount);
    // Outward from the row, since rows tend to go in order and a neighbour is then the first one left.
    for (let distance = 1; distance < page.length; distance++) {
      if (page[cell + distance] || (distance <= cell && page[cell - distance])) return;
    }
    this.pages.delete(Math.floor(id / ROWS_PER_PAGE));
    this.currentId = -1;
  }

  /** The ids whose `column` is not zero. */
  *idsWith(column: number): Generator<number> {
    for (const [number, page] of this.pages) {
      for (let row = 0; row < ROWS_PER_PAGE; row++) {
        if (page[row * this.columnCount + column] !== 0) yield number * ROWS_PER_PAGE + row;
      }
    }
  }

  /** A view of the cells of rows that lie in one page, if it exists. */
  protected cellsOf(firstId: number, rowCount: number): Float64Array | undefined {
    this.moveTo(firstId);
    return this.currentPage?.subarray(this.currentCell, this.currentCell + rowCount * this.columnCount);
  }

  private moveTo(id: number): void {
    const number = Math.floor(id / ROWS_PER_PAGE);
    this.currentId = id;
    this.currentPage = this.pages.get(number);
    this.currentCell = ((id - number * ROWS_PER_PAGE) * this.columnCount) | 0;
  }

  private addPage(): Float64Array {
    this.currentPage = new Float64Array(ROWS_PER_PAGE * this.columnCount);
    this.pages.set(Math.floor(this.currentId / ROWS_PER_PAGE), this.currentPage);
    return this.currentPage;
  }
}

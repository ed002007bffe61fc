import { firstIndexWhere } from "../../common/search";

/** Part of the stored format, as are the cells of a page. */
const RANGES_PER_PAGE = 128;
/** `stableOffset` is a bound: no range that is added later starts below it. */
const CELL = { producerId: 1, firstOffset: 2, endOffset: 3, stableOffset: 4 } as const;
const CELLS_PER_RANGE = 4;
/** A page's first cell. It lets a search step over the pages that one long transaction reaches across. */
const LOWEST_FIRST_OFFSET = 0;
export const CELLS_PER_PAGE = 1 + RANGES_PER_PAGE * CELLS_PER_RANGE;

/** The producer's transactional batches that start from `firstOffset` and below `endOffset` are aborted. */
export interface AbortedRange {
  readonly producerId: number;
  readonly firstOffset: number;
  readonly endOffset: number;
}

export const pageNumberOf = (rangeNumber: number): number => Math.floor(rangeNumber / RANGES_PER_PAGE);

/**
 * A partition's aborted transactions, numbered in the order of their ends, at 32 bytes each outside the heap.
 * Dropping ranges gives a new list, so a reader keeps those that belong to the batches in its hands.
 */
export class AbortedRanges {
  constructor(
    readonly pages = new Map<number, Float64Array>(),
    readonly first = 0,
    public end = 0,
  ) {}

  push({ producerId, firstOffset, endOffset }: AbortedRange, stableOffset: number): void {
    const pageNumber = pageNumberOf(this.end);
    const page = this.pages.get(pageNumber) ?? new Float64Array(CELLS_PER_PAGE).fill(firstOffset, 0, 1);
    this.pages.set(pageNumber, page);
    page[LOWEST_FIRST_OFFSET] = Math.min(page[LOWEST_FIRST_OFFSET] as number, firstOffset);
    const at = (this.end++ % RANGES_PER_PAGE) * CELLS_PER_RANGE;
    page.set([producerId, firstOffset, endOffset, stableOffset], at + CELL.producerId);
  }

  /** Those that overlap the offsets, in the order of their ends. */
  *within(startOffset: number, endOffset: number): Generator<AbortedRange> {
    for (let number = this.firstEndingAfter(startOffset); number < this.end; number++) {
      const pageNumber = pageNumberOf(number);
      if ((this.pages.get(pageNumber)?.[LOWEST_FIRST_OFFSET] as number) >= endOffset) {
        number = Math.min(this.end, (pageNumber + 1) * RANGES_PER_PAGE) - 1;
      } else if (this.cell(number, CELL.firstOffset) < endOffset) {
        yield {
          producerId: this.cell(number, CELL.producerId),
          firstOffset: this.cell(number, CELL.firstOffset),
          endOffset: this.cell(number, CELL.endOffset),
        };
      }
      if (this.cell(number, CELL.stableOffset) >= endOffset) return;
    }
  }

  /** Without those that end by `offset`. It is this very list if there are none. */
  after(offset: number): AbortedRanges {
    return this.from(this.firstEndingAfter(offset));
  }

  from(number: number): AbortedRanges {
    if (number <= this.first) return this;
    const pages = new Map(this.pages);
    for (let page = pageNumberOf(this.first); page < pageNumberOf(number); page++) pages.delete(page);
    return new AbortedRanges(pages, number, this.end);
  }

  /** The list as it is now, whatever is pushed to this one later. */
  frozen(): AbortedRanges {
    return new AbortedRanges(this.pages, this.first, this.end);
  }

  /** A list to push to, which leaves this one and its origin as they are. */
  fork(): AbortedRanges {
    const pages = new Map(this.pages);
    const last = pages.get(pageNumberOf(this.end));
    if (last) pages.set(pageNumberOf(this.end), last.slice());
    return new AbortedRanges(pages, this.first, this.end);
  }

  /** The pages that hold the ranges from `number` on. */
  *pageNumbersFrom(number: number): Generator<number> {
    const first = Math.max(number, this.first);
    if (first >= this.end) return;
    for (let page = pageNumberOf(first); page <= pageNumberOf(this.end - 1); page++) yield page;
  }

  private firstEndingAfter(offset: number): number {
    const { first, end } = this;
    return first + firstIndexWhere(end - first, (step) => this.cell(first + step, CELL.endOffset) > offset);
  }

  private cell(number: number, cell: number): number {
    const page = this.pages.get(pageNumberOf(number)) as Float64Array;
    return page[(number % RANGES_PER_PAGE) * CELLS_PER_RANGE + cell] as number;
  }
}

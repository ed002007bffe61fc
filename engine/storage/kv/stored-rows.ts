import { RowTable } from "../../common/row-table";
import { IndexDamaged } from "../index-damaged";
import { isBefore, type Place } from "./changes";
import { hasValidChecksum, numberedKey, writeChecksum } from "./checked-value";

const HEADER_BYTES = 16;
/** Small, since one changed row has its whole page written. It divides a `RowTable`'s own pages. */
const ROWS_PER_PAGE = 64;

const pageNumberOf = (id: number): number => Math.floor(id / ROWS_PER_PAGE);

export interface PageWriter {
  put(key: Buffer, value: Buffer): unknown;
  del(key: Buffer): unknown;
}

/**
 * A row table whose pages are LevelDB values.
 *
 *   key:   one letter, float64 page number (big-endian)
 *   value: uint32 CRC-32C of the rest, then the file and position of the log that the page reflects,
 *          4 zero bytes, and the cells as float64 (little-endian)
 *
 * A page may have fewer columns than the table. The others read as zero.
 */
export class StoredRows extends RowTable {
  /** The XOR of the stored pages' checksums, which shows a page that LevelDB lost or rolled back. */
  storedSum = 0;
  readonly dirtyPages = new Set<number>();
  /** Those that cannot wait for a checkpoint, since replaying appends alone would not give them again. */
  readonly urgentPages = new Set<number>();
  private readonly storedChecksums = new Map<number, number>();
  private readonly loadedPlaces = new Map<number, Place>();

  constructor(
    readonly letter: string,
    columnCount: number,
  ) {
    super(columnCount);
  }

  touch(id: number): void {
    this.dirtyPages.add(pageNumberOf(id));
  }

  touchUrgently(id: number): void {
    this.touch(id);
    this.urgentPages.add(pageNumberOf(id));
  }

  /** Whether the page, as it was loaded, already reflects the frame that ends at `place`. */
  reflects(id: number, place: Place): boolean {
    const loaded = this.loadedPlaces.get(pageNumberOf(id));
    return loaded !== undefined && !isBefore(loaded, place);
  }

  forgetLoadedPlaces(): void {
    this.loadedPlaces.clear();
  }

  load(key: Buffer, value: Buffer): void {
    const cells = new Float64Array(ROWS_PER_PAGE * this.columnCount);
    const width = (value.length - HEADER_BYTES) / (ROWS_PER_PAGE * 8);
    const isWhole = key.length === 9 && Number.isInteger(width) && width > 0 && width <= this.columnCount;
    if (!isWhole || !hasValidChecksum(key, value)) {
      throw new IndexDamaged("a page fails its checksum");
    }
    const number = key.readDoubleBE(1);
    value.copy(Buffer.from(cells.buffer), 0, HEADER_BYTES);
    for (let row = ROWS_PER_PAGE - 1; row >= 0 && width < this.columnCount; row--) {
      const at = row * this.columnCount;
      cells.copyWithin(at, row * width, (row + 1) * width).fill(0, at + width, at + this.columnCount);
    }
    if (cells.some((cell) => cell !== 0)) {
      this.set(number * ROWS_PER_PAGE, 0, 0);
      this.cellsOf(number * ROWS_PER_PAGE, ROWS_PER_PAGE)?.set(cells);
    } else {
      this.dirtyPages.add(number);
    }
    this.loadedPlaces.set(number, { file: value.readUInt32LE(4), position: value.readUInt32LE(8) });
    this.setChecksum(number, value.readUInt32LE(0));
  }

  /** An emptied page is stored too, and stays dirty: its place keeps a replay from bringing rows back. */
  store(number: number, applied: Place, writer: PageWriter): void {
    const key = numberedKey(this.letter, number);
    const value = Buffer.alloc(HEADER_BYTES + ROWS_PER_PAGE * this.columnCount * 8);
    const page = this.usedPage(number);
    if (page) value.set(new Uint8Array(page.buffer, page.byteOffset, page.byteLength), HEADER_BYTES);
    value.writeUInt32LE(applied.file, 4);
    value.writeUInt32LE(applied.position, 8);
    writeChecksum(key, value);
    writer.put(key, value);
    this.setChecksum(number, value.readUInt32LE(0));
    this.urgentPages.delete(number);
    if (page) this.dirtyPages.delete(number);
  }

  /** For the write that ends a checkpoint, when only emptied pages are still dirty. */
  deleteEmptied(writer: PageWriter): void {
    for (const number of this.dirtyPages) {
      writer.del(numberedKey(this.letter, number));
      this.setChecksum(number, 0);
      this.storedChecksums.delete(number);
    }
    this.dirtyPages.clear();
  }

  /** Its cells, unless all of its rows are gone. */
  usedPage(number: number): Float64Array | undefined {
    const cells = this.cellsOf(number * ROWS_PER_PAGE, ROWS_PER_PAGE);
    return cells?.some((cell) => cell !== 0) ? cells : undefined;
  }

  private setChecksum(number: number, checksum: number): void {
    this.storedSum ^= (this.storedChecksums.get(number) ?? 0) ^ checksum;
    this.storedChecksums.set(number, checksum | 0);
  }
}

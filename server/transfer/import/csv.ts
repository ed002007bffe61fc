import { unguardKey, unguardText } from "../formula-guard";
import { type Column, type CsvLayout, findLayout, HEADER_SEARCH_CHARACTERS } from "./csv-layout";
import { CsvRecords } from "./csv-records";
import { RowBuilder } from "./fields";
import { atLine, BadRow, checkRowLength, quote, type Reading, type Row } from "./row";

const LINE_BREAKS = /\r\n|\n|\r/g;
/** As many as a spreadsheet has columns. */
const MAX_CELLS = 16_384;
const TOO_MANY_CELLS = `it has over ${MAX_CELLS} cells.`;

function rowOf(cells: string[], columns: readonly Column[], line: number, reading: Reading): Row {
  if (cells.length > MAX_CELLS) throw new BadRow(TOO_MANY_CELLS);
  if (columns[cells.length] && columns.slice(cells.length).some(({ name }) => name !== "")) {
    throw new BadRow(
      `it has ${cells.length} of the header's ${columns.length} cells, and starts with ${quote(cells[0] ?? "")}.`,
    );
  }
  const row = new RowBuilder(line, reading);
  for (let index = 0; index < cells.length; index++) {
    const cell = cells[index] ?? "";
    const column = columns[index];
    if (column?.field === "key") row.set("key", unguardKey(cell));
    else if (cell === "" && column?.field !== "value") continue;
    else if (column?.field) row.set(column.field, unguardText(cell));
    else if (column?.name) row.setExtra(column.name, unguardText(cell));
    else if (cell.trim() !== "") {
      const advice = "Name it in the header, or put quotes around a cell that holds the separator.";
      throw new BadRow(`cell ${index + 1}, ${quote(cell)}, is in no named column. ${advice}`);
    }
  }
  return row.build();
}

function linesTakenBy(cells: string[]): number {
  let lines = 1;
  for (const cell of cells) while (LINE_BREAKS.test(cell)) lines++;
  return lines;
}

/** Takes a file from its header row on, a piece at a time. */
class CsvRows {
  private readonly records: CsvRecords;
  private readonly rows: Row[] = [];
  /** Where the record that is being read starts. */
  private line: number;
  private unfinishedLength = 0;

  constructor(
    private readonly layout: CsvLayout,
    private readonly reading: Reading,
  ) {
    this.line = layout.headerLine;
    this.records = new CsvRecords(layout.separator, layout.padded, (cells) => this.add(cells));
  }

  /** Null ends the file. */
  feed(piece: string | null): Row[] {
    this.unfinishedLength += piece?.length ?? 0;
    try {
      if (piece === null) this.records.end();
      else this.records.feed(piece);
      if (this.records.cells.length > MAX_CELLS) throw new BadRow(TOO_MANY_CELLS);
    } catch (error) {
      throw atLine(this.line, error);
    }
    checkRowLength(this.unfinishedLength, this.line, this.reading);
    return this.rows.splice(0);
  }

  private add(cells: string[]): void {
    const { columns, headerLine } = this.layout;
    const isData = this.line > headerLine && cells.some((cell) => cell.trim() !== "");
    if (isData) this.rows.push(rowOf(cells, columns, this.line, this.reading));
    this.line += linesTakenBy(cells);
    this.unfinishedLength = 0;
  }
}

export async function* readCsv(text: () => AsyncIterable<string>, reading: Reading): AsyncGenerator<Row[]> {
  let head = "";
  for await (const piece of text()) {
    head += piece;
    if (head.length >= HEADER_SEARCH_CHARACTERS) break;
  }
  if (head.trim() === "") return;
  const layout = findLayout(head);
  reading.titleLines = layout.titleLines;

  const rows = new CsvRows(layout, reading);
  let position = 0;
  for await (const piece of text()) {
    yield rows.feed(piece.slice(Math.max(0, layout.headerStart - position)));
    position += piece.length;
  }
  yield rows.feed(null);
}

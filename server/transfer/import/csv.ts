import { CsvError, Parser } from "csv-parse";
import { unguardKey, unguardText } from "../formula-guard";
import { type Column, type CsvLayout, findLayout, HEADER_SEARCH_CHARACTERS } from "./csv-layout";
import { RowBuilder } from "./fields";
import { atLine, BadRow, checkRowLength, lineError, quote, type Reading, type Row } from "./row";

const LINE_BREAKS = /\r\n|\n|\r/g;
/** As many as a spreadsheet has columns. */
const MAX_CELLS = 16_384;
const TOO_MANY_CELLS = `it has over ${MAX_CELLS} cells.`;
const QUOTING_RULE = "Put a cell that holds quotes in quotes, and double the ones inside.";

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

/** The parser's own count takes a CRLF inside quotes for two lines. */
function linesTakenBy(cells: string[]): number {
  let lines = 1;
  for (const cell of cells) while (LINE_BREAKS.test(cell)) lines++;
  return lines;
}

/** Keeps records as they are parsed. The stream's own queue would drop those that precede an error. */
class RecordCollector extends Parser {
  readonly records: string[][] = [];
  /** The parser's own; `record` holds the cells of the row that has not ended yet. */
  declare readonly state: { record: string[] };

  override push(cells: string[] | null): boolean {
    if (cells) this.records.push(cells);
    return true;
  }
}

/** Takes a file from its header row on, a piece at a time. */
class CsvRows {
  private readonly parser: RecordCollector;
  private line: number;
  private unfinishedLength = 0;

  constructor(
    private readonly layout: CsvLayout,
    private readonly reading: Reading,
  ) {
    this.line = layout.headerLine;
    this.parser = new RecordCollector({
      delimiter: layout.separator,
      record_delimiter: ["\r\n", "\n", "\r"],
      ltrim: layout.padded,
      relax_column_count: true,
    });
    // `feed` gets the same error through its callback.
    this.parser.on("error", () => {});
  }

  /** Null ends the file. */
  async feed(piece: string | null): Promise<Row[]> {
    const failure = await new Promise<Error | null | undefined>((resolve) => {
      if (piece === null) this.parser.end(resolve);
      else this.parser.write(piece, resolve);
    });
    this.unfinishedLength = this.parser.records.length > 0 ? 0 : this.unfinishedLength + (piece?.length ?? 0);
    const rows = this.takeRows();
    if (failure instanceof CsvError) {
      const problem = failure.code === "CSV_QUOTE_NOT_CLOSED" ? "is never closed" : "is out of place";
      throw lineError(this.line, `a quote ${problem}. ${QUOTING_RULE}`);
    }
    if (failure) throw failure;
    if (this.parser.state.record.length > MAX_CELLS) throw lineError(this.line, TOO_MANY_CELLS);
    checkRowLength(this.unfinishedLength, this.line, this.reading);
    return rows;
  }

  private takeRows(): Row[] {
    const { columns, headerLine } = this.layout;
    const rows: Row[] = [];
    for (const cells of this.parser.records.splice(0)) {
      try {
        const isData = this.line > headerLine && cells.some((cell) => cell.trim() !== "");
        if (isData) rows.push(rowOf(cells, columns, this.line, this.reading));
      } catch (error) {
        throw atLine(this.line, error);
      }
      this.line += linesTakenBy(cells);
    }
    return rows;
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
    yield await rows.feed(piece.slice(Math.max(0, layout.headerStart - position)));
    position += piece.length;
  }
  yield await rows.feed(null);
}

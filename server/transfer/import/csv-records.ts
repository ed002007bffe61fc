/** Cuts CSV into records, a piece at a time. It searches for each cell's end, where csv-parse weighs every byte. */
import { BadRow } from "./row";

const QUOTING_RULE = "Put a cell that holds quotes in quotes, and double the ones inside.";

const badQuote = (problem: string): BadRow => new BadRow(`a quote ${problem}. ${QUOTING_RULE}`);

/** After a quote inside quotes, the next character tells whether it was doubled or closed the cell. */
type Place = "outside" | "inQuotes" | "afterQuote" | "afterCarriageReturn";

export class CsvRecords {
  /** Of the record that has not ended yet. */
  cells: string[] = [];
  private cell = "";
  private place: Place = "outside";
  private readonly mark: RegExp;

  /** With `padded`, blanks at the start of a cell are left out. */
  constructor(
    private readonly separator: string,
    private readonly padded: boolean,
    private readonly onRecord: (cells: string[]) => void,
  ) {
    this.mark = new RegExp(`[${separator}"\r\n]`, "g");
  }

  feed(piece: string): void {
    for (let at = 0; at < piece.length; ) {
      if (this.place === "outside") at = this.readOutside(piece, at);
      else if (this.place === "inQuotes") at = this.readInQuotes(piece, at);
      else if (this.place === "afterQuote") this.takeAfterQuote(piece[at++] as string);
      else {
        this.place = "outside";
        if (piece[at] === "\n") at++;
      }
    }
  }

  /** The last record needs no line end. */
  end(): void {
    if (this.place === "inQuotes") throw badQuote("is never closed");
    if (this.place === "afterQuote" || this.cell !== "" || this.cells.length > 0) this.endCell("\n");
  }

  private readOutside(piece: string, start: number): number {
    this.mark.lastIndex = start;
    const end = this.mark.test(piece) ? this.mark.lastIndex - 1 : piece.length;
    const text = piece.slice(start, end);
    this.cell += this.padded && this.cell === "" ? text.trimStart() : text;
    if (end === piece.length) return end;
    const mark = piece[end] as string;
    if (mark !== '"') this.endCell(mark);
    else if (this.cell === "") this.place = "inQuotes";
    else throw badQuote("is out of place");
    return end + 1;
  }

  private readInQuotes(piece: string, start: number): number {
    let end = piece.indexOf('"', start);
    while (end >= 0 && piece[end + 1] === '"') end = piece.indexOf('"', end + 2);
    if (end < 0) end = piece.length;
    else this.place = "afterQuote";
    // `replaceAll` would give a rope, at dozens of bytes for each quote.
    this.cell += piece.slice(start, end).split('""').join('"');
    return end + 1;
  }

  private takeAfterQuote(character: string): void {
    if (character === '"') {
      this.cell += '"';
      this.place = "inQuotes";
    } else if (character === this.separator || character === "\n" || character === "\r") {
      this.endCell(character);
    } else throw badQuote("is out of place");
  }

  private endCell(mark: string): void {
    this.cells.push(this.cell);
    this.cell = "";
    this.place = mark === "\r" ? "afterCarriageReturn" : "outside";
    if (mark === this.separator) return;
    this.onRecord(this.cells);
    this.cells = [];
  }
}

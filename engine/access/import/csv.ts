/** No name or password holds a line break, so each row is a line. */
import { parse } from "csv-parse/sync";
import { FIELDS, type Field, fieldOf, lineError, linesOf, rowOf, type UserRow } from "./rows";

const SEPARATORS = [",", ";", "\t", "|"];
const MAX_TITLE_LINES = 20;
const MAX_LINE_LENGTH = 16 * 1024;

interface Header {
  readonly text: string;
  readonly separator: string;
  /** It has a space after each separator, so the spaces around a cell are layout. */
  readonly isPadded: boolean;
  /** Absent for a column with no title. */
  readonly columns: readonly (Field | undefined)[];
}

function cellsIn(text: string, separator: string, trim: boolean): string[] | undefined {
  if (text.length > MAX_LINE_LENGTH) return undefined;
  if (!text.includes('"')) return text.split(separator).map((cell) => (trim ? cell.trim() : cell));
  try {
    return parse(text, { delimiter: separator, trim })[0];
  } catch {
    return undefined;
  }
}

function headerIn(line: number, text: string): Header | undefined {
  for (const separator of SEPARATORS) {
    const titles = cellsIn(text.replace(/^#/, ""), separator, true) ?? [];
    const columns = titles.map(fieldOf);
    if (!columns.includes("name")) continue;
    for (const [at, field] of columns.entries()) {
      if (!field && titles[at] !== "")
        throw lineError(
          line,
          `the title of column ${at + 1} is none of ${FIELDS.join(", ")}. Rename or remove the column.`,
        );
      if (field && columns.indexOf(field) < at) throw lineError(line, `two columns give the ${field}.`);
    }
    return { text, separator, columns, isPadded: text.includes(`${separator} `) };
  }
  return undefined;
}

function rowIn(line: number, text: string, { separator, isPadded, columns }: Header): UserRow | undefined {
  const cells = cellsIn(text, separator, isPadded);
  if (!cells)
    throw lineError(
      line,
      "it is too long, or a quote is out of place. Put a cell that holds quotes in quotes, and double the ones inside.",
    );
  const values = new Map<Field, string>();
  for (const [at, cell] of cells.entries()) {
    const field = columns[at];
    if (cell.trim() === "") continue;
    if (!field)
      throw lineError(
        line,
        `cell ${at + 1} is in no named column. Put quotes around a cell that holds the separator.`,
      );
    values.set(field, cell);
  }
  if (values.size === 0) return undefined;
  const password = values.get("password");
  if (password === undefined && columns.includes("password"))
    throw lineError(line, "it has no password. Users who need none go in a file without that column.");
  if (password !== password?.trim())
    throw lineError(
      line,
      "the password starts or ends with a space. Remove it, or use JSON lines if it is meant.",
    );
  return rowOf(line, values);
}

export function* readCsv(file: string): Generator<UserRow | undefined> {
  let header: Header | undefined;
  for (const { line, text } of linesOf(file)) {
    if (header) yield text === header.text ? undefined : rowIn(line, text, header);
    else if (line > MAX_TITLE_LINES) break;
    else header = headerIn(line, text);
  }
  if (!header)
    throw lineError(1, "there is no header. Start the file with a line such as name,password,role.");
}

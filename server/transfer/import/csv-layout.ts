import { CsvError, parse } from "csv-parse/sync";
import { type FieldName, fieldNamed } from "./fields";
import { lineError, quote } from "./row";

export interface Column {
  readonly name: string;
  readonly field: FieldName | undefined;
}

export interface CsvLayout {
  readonly separator: string;
  /** The header has a space after each separator, so the rows' leading spaces are layout too. */
  readonly padded: boolean;
  readonly columns: readonly Column[];
  readonly headerLine: number;
  /** Characters before the header. */
  readonly headerStart: number;
  /** Lines above the header that hold more than blanks and separators. */
  readonly titleLines: number;
}

const SEPARATORS = [",", ";", "\t", "|"];
const MAX_HEADER_LINE = 50;
export const HEADER_SEARCH_CHARACTERS = 64 * 1024;

function namesIn(line: string, separator: string): string[] {
  try {
    return parse(line, { delimiter: separator, trim: true })[0] ?? [];
  } catch (error) {
    if (error instanceof CsvError) return [];
    throw error;
  }
}

function columnsOf(names: string[], headerLine: number): Column[] {
  const columns = names.map((name) => ({ name: name.trim(), field: fieldNamed(name) }));
  const seen = new Set<FieldName>();
  for (const { field } of columns) {
    if (field && seen.has(field)) throw lineError(headerLine, `two columns are named "${field}".`);
    if (field) seen.add(field);
  }
  return columns;
}

/** The header is the first line with a column named `value`, which also tells the separator. */
export function findLayout(head: string): CsvLayout {
  const lines = head.split(/(?<=\n|\r(?!\n))/, MAX_HEADER_LINE);
  let headerStart = 0;
  let titleLines = 0;
  for (const [index, line] of lines.entries()) {
    for (const separator of SEPARATORS) {
      const names = namesIn(line, separator);
      if (!names.some((name) => fieldNamed(name) === "value")) continue;
      const padded = names.length > 1 && line.split(`${separator} `).length === names.length;
      const headerLine = index + 1;
      return {
        separator,
        padded,
        columns: columnsOf(names, headerLine),
        headerLine,
        headerStart,
        titleLines,
      };
    }
    headerStart += line.length;
    if (!/^(?:[\s,;|]*|"?sep=."?\s*)$/i.test(line)) titleLines++;
  }
  const first = lines.findIndex((line) => line.trim() !== "");
  const found = `found ${quote(lines[first]?.trim() ?? "")}`;
  throw lineError(
    first + 1,
    `expected a header row with a column named "value", such as key,value; ${found}.`,
  );
}

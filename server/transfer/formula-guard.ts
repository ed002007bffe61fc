/**
 * A spreadsheet runs a cell that starts with = + - or @, also after blanks or in full width, and shows one
 * that starts with an apostrophe as text. Text that already has apostrophes before such a start gets one
 * more, so that the guard can be taken off exactly, and `'tis` is left alone in both directions.
 */
const FORMULA_START = /^'*(?:[\t\r\n]|[\s\0]*[=+\-@＝＋－＠])/;
/** An empty cell means no key, so the empty key is written as a bare apostrophe. */
const ONLY_APOSTROPHES = /^'*$/;

export function guardText(text: string): string {
  return FORMULA_START.test(text) ? `'${text}` : text;
}

export function unguardText(cell: string): string {
  return cell.startsWith("'") && FORMULA_START.test(cell) ? cell.slice(1) : cell;
}

export function guardKey(key: string | null): string {
  if (key === null) return "";
  return ONLY_APOSTROPHES.test(key) ? `'${key}` : guardText(key);
}

export function unguardKey(cell: string): string | null {
  if (cell === "") return null;
  return ONLY_APOSTROPHES.test(cell) ? cell.slice(1) : unguardText(cell);
}

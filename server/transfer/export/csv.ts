import type { MessageView } from "../../../engine/admin/types";
import { guardKey, guardText } from "../formula-guard";

const HEADER_ROW = "partition,offset,timestamp,key,value,encoding,headers,tombstone\r\n";
/** With the separators that a spreadsheet may split on besides the comma, and blanks that it may trim. */
const NEEDS_QUOTES = /[",;\t\r\n]|^\s|\s$/;
const YEAR_10000_MS = Date.UTC(10_000, 0);

function quoted(cell: string): string {
  return NEEDS_QUOTES.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

/** A date, because a spreadsheet would round epoch milliseconds to 1.7E+12 and save them so. */
function timeCell(timestamp: number): string {
  return timestamp >= 0 && timestamp < YEAR_10000_MS
    ? new Date(timestamp).toISOString()
    : guardText(String(timestamp));
}

function rowOf({ partition, offset, key, value, encoding, headers }: MessageView, time: string): string {
  const content = `${quoted(guardKey(key))},${quoted(guardText(value ?? ""))},${encoding}`;
  const headersCell = headers.length === 0 ? "" : quoted(JSON.stringify(headers));
  return `${partition},${offset},${time},${content},${headersCell},${value === null}\r\n`;
}

/** Writing a date is half the work of a row, and neighbours often share theirs. */
function rowsOf(page: readonly MessageView[]): string {
  let text = "";
  let time = "";
  for (const [at, message] of page.entries()) {
    if (message.timestamp !== page[at - 1]?.timestamp) time = timeCell(message.timestamp);
    text += rowOf(message, time);
  }
  return text;
}

export async function* encodeCsv(pages: AsyncIterable<MessageView[]>): AsyncGenerator<Uint8Array> {
  yield Buffer.from(HEADER_ROW);
  for await (const page of pages) yield Buffer.from(rowsOf(page));
}

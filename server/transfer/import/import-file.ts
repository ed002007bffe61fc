import type { Admin, TopicView } from "../../../engine/admin/types";
import { readCsv } from "./csv";
import { readJsonLines } from "./jsonl";
import { checkRow } from "./placement";
import { type Published, publishRows } from "./publish-rows";
import type { DateOrder, Reading } from "./row";
import { Spool } from "./spool";
import { checkDatesDecided } from "./timestamp";

const READERS = { jsonl: readJsonLines, csv: readCsv } as const;
const MEBI = 1024 * 1024;

export interface ImportRequest {
  name: string;
  format: keyof typeof READERS;
  dateOrder?: DateOrder;
}

export interface ImportResult extends Published {
  /** What had to be assumed about the file. Absent when nothing was. */
  warnings?: string[];
}

/** Escapes can make a message's text several times its size. */
function maxRowCharactersOf({ maxMessageBytes }: TopicView): number {
  return Math.min(Math.max(8 * maxMessageBytes, 16 * MEBI), 128 * MEBI);
}

function warningsOf({ extraFields, titleLines, assumedUtc }: Reading): string[] {
  const warnings: string[] = [];
  if (titleLines > 0) warnings.push(`Lines above the header row were left out: ${titleLines}.`);
  if (extraFields.size > 0)
    warnings.push(`Other fields were stored as headers: ${[...extraFields].join(", ")}.`);
  if (assumedUtc) warnings.push("Timestamps with no time zone were read as UTC.");
  return warnings;
}

/** Checks the whole file, then publishes it. Once writing has begun, `signal` no longer stops it halfway. */
export async function importFile(
  target: Pick<Admin, "getTopic" | "publish">,
  { name, format, dateOrder }: ImportRequest,
  upload: AsyncIterable<Uint8Array>,
  signal: AbortSignal,
): Promise<ImportResult> {
  const topic = await target.getTopic({ name });
  const maxRowCharacters = maxRowCharactersOf(topic);
  const reading: Reading = {
    dateOrder,
    maxRowCharacters,
    extraFields: new Set(),
    titleLines: 0,
    assumedUtc: false,
  };
  const spool = await Spool.receive(upload);
  try {
    const readRows = () => READERS[format](() => spool.text(), reading);
    for await (const rows of readRows()) {
      signal.throwIfAborted();
      for (const row of rows) checkRow(row, topic);
    }
    checkDatesDecided(reading);
    const published = await publishRows(target, topic, readRows());
    const warnings = warningsOf(reading);
    if (published.count + published.duplicates === 0) warnings.push("The file holds no messages.");
    return warnings.length > 0 ? { ...published, warnings } : published;
  } finally {
    await spool.close();
  }
}

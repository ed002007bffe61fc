import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { readCsv } from "../import/csv";
import { readJsonLines } from "../import/jsonl";
import { Spool } from "../import/spool";

export function newReading(overrides = {}) {
  return {
    maxRowCharacters: 1 << 20,
    extraFields: new Set(),
    titleLines: 0,
    assumedUtc: false,
    ...overrides,
  };
}

export async function collect(pieces) {
  const items = [];
  for await (const piece of pieces) items.push(piece);
  return items.flat();
}

/** The rows of a file, each flattened to `{ line, partition, key, value, ... }`. */
export async function readRows(format, content, reading = newReading()) {
  const spool = await Spool.receive(Readable.from([Buffer.from(content)]));
  try {
    const rows = await collect((format === "csv" ? readCsv : readJsonLines)(() => spool.text(), reading));
    return rows.map(({ message, ...place }) => ({ ...place, ...message }));
  } finally {
    await spool.close();
  }
}

export const encodeFile = (encode, messages) => buffer(encode(Readable.from([messages])));

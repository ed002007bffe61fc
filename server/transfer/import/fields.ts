/** What a field means, whether it came from a CSV cell or a JSON member. */
import type { Encoding, Header } from "../../../engine/admin/types";
import { ID_HEADER, TAG_HEADER } from "../../../engine/records/record";
import { membersOf, parseJson, textOf } from "./json-members";
import { BadRow, quote, type Reading, type Row } from "./row";
import { checkEpochMs, parseTimestamp } from "./timestamp";

const FIELD_NAMES = [
  "partition",
  "offset",
  "timestamp",
  "key",
  "value",
  "encoding",
  "headers",
  "tombstone",
  TAG_HEADER,
  ID_HEADER,
] as const;
const MAX_EXTRA_FIELDS_NAMED = 20;

export type FieldName = (typeof FIELD_NAMES)[number];

export function fieldNamed(name: string): FieldName | undefined {
  const plain = name.trim().toLowerCase();
  return FIELD_NAMES.find((field) => field === plain);
}

function parsePartition(text: string): number {
  const partition = /^\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (!Number.isSafeInteger(partition))
    throw new BadRow(`the partition ${quote(text)} is not a whole number from 0 up.`);
  return partition;
}

function parseEncoding(text: string): Encoding {
  const name = text.toLowerCase();
  if (name === "base64") return "base64";
  if (name === "utf8" || name === "utf-8") return "utf8";
  throw new BadRow(`the encoding ${quote(text)} is neither utf8 nor base64.`);
}

function parseTombstone(text: string): boolean {
  if (!/^(?:true|false)$/i.test(text)) throw new BadRow(`tombstone is ${quote(text)}, not true or false.`);
  return text.toLowerCase() === "true";
}

function isHeader(item: unknown): item is Header {
  if (typeof item !== "object" || item === null) return false;
  const { key, value, ...encodings } = item as Record<string, unknown>;
  return (
    typeof key === "string" &&
    (typeof value === "string" || value === null) &&
    Object.entries(encodings).every(
      ([name, given]) =>
        (name === "encoding" || name === "keyEncoding") && (given === "utf8" || given === "base64"),
    )
  );
}

function parseHeaders(json: string): Header[] {
  let headers: unknown;
  try {
    headers = parseJson(json);
  } catch (error) {
    // What is not JSON is refused below, with the forms that are taken.
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (Array.isArray(headers) && headers.every(isHeader)) return headers;
  if (json.startsWith("{") && headers)
    return membersOf(json).map(([key, source]) => ({ key, value: textOf(source) }));
  throw new BadRow(`headers is ${quote(json)}, not JSON like [{"key":"a","value":"b"}] or {"a":"b"}.`);
}

/** Collects one row's fields, in any order. */
export class RowBuilder {
  private partition: number | undefined;
  private timestamp: number | undefined;
  private key: string | null = null;
  private value: string | null | undefined;
  private encoding: Encoding = "utf8";
  private tombstone = false;
  private headers: Header[] = [];
  private readonly namedHeaders: Header[] = [];

  constructor(
    private readonly line: number,
    private readonly reading: Reading,
  ) {}

  /** A key, value, tag or id is taken as it is. Around other fields blanks mean nothing. */
  set(field: FieldName, text: string | null): void {
    if (field === "key") this.key = text;
    else if (field === "value") this.value = text;
    else if (text === null) return;
    else if (field === TAG_HEADER || field === ID_HEADER) this.namedHeaders.push({ key: field, value: text });
    else this.setParsed(field, text.trim());
  }

  setEpochMs(timestamp: number): void {
    this.timestamp = checkEpochMs(timestamp);
  }

  /** A field that a message has no place for is kept as a header. */
  setExtra(name: string, value: string | null): void {
    this.namedHeaders.push({ key: name, value });
    if (this.reading.extraFields.size < MAX_EXTRA_FIELDS_NAMED) this.reading.extraFields.add(quote(name));
  }

  build(): Row {
    const { line, partition, timestamp, key, encoding, tombstone } = this;
    if (tombstone && this.value) throw new BadRow("it is marked as a tombstone and has a value.");
    const value = tombstone ? null : this.value;
    if (value === undefined)
      throw new BadRow('it has no "value". Put the message there, or null for a tombstone.');
    const headers = this.allHeaders();
    return { line, partition, message: { key, value, encoding, headers, timestamp } };
  }

  /** A tag or id may be given both as a field and among the headers, as long as the two agree. */
  private allHeaders(): Header[] {
    const added = this.namedHeaders.filter(({ key, value }) => {
      const listed =
        (key === TAG_HEADER || key === ID_HEADER) && this.headers.find((header) => header.key === key);
      if (listed && listed.value !== value)
        throw new BadRow(`its ${key} differs from its header of that name.`);
      return !listed;
    });
    return added.length === 0 ? this.headers : this.headers.concat(added);
  }

  private setParsed(field: FieldName, text: string): void {
    if (text === "") return;
    if (field === "partition") this.partition = parsePartition(text);
    else if (field === "timestamp") this.timestamp = parseTimestamp(text, this.line, this.reading);
    else if (field === "encoding") this.encoding = parseEncoding(text);
    else if (field === "tombstone") this.tombstone = parseTombstone(text);
    else if (field === "headers") this.headers = parseHeaders(text);
    // An offset is left: the topic gives its own.
  }
}

/**
 * The stored form of an AMQP message, version 1. A later version will say so in an `amqp.version` header.
 * The record has no key, and its value is the body. Its headers, each only where the message has it:
 *
 *   amqp.exchange      absent for the default exchange
 *   amqp.routing-key   always
 *   amqp.PROPERTY      such as amqp.content-type: a string's bytes, or a number in decimal
 *   any other name     an application header that is UTF-8 text, as it is
 *   amqp.headers       the other application headers, as the entries of a field table: those of another type, and
 *                      those whose name is no text or starts with `amqp.`. Empty for a table with no entries
 *   amqp.bcc           the BCC header, as one such entry. Dead letters are routed by it, and consumers never see it
 *
 * Any protocol can write these names. One whose value breaks its rule, or that comes a second time, counts as an
 * application header. Consumers trust `amqp.user-id`, so they get it only from a record that AMQP wrote.
 */
import { isUtf8 } from "node:buffer";
import { decimalAt, startsWith } from "../../../common/byte-ranges";
import { WRITER, WRITER_MASK } from "../../../records/writer";
import { ByteReader, MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { AmqpError } from "../wire/errors";
import { skipValue } from "../wire/field-table";
import { PROPERTIES, PROPERTY, PROPERTY_TYPES, type PropertyType } from "../wire/properties";

/** Our headers are numbered: first the properties, and then these. */
export const EXCHANGE = PROPERTIES.length;
export const ROUTING_KEY = EXCHANGE + 1;
export const BCC = EXCHANGE + 2;
export const NOT_OURS = -1;
export const USER_ID = PROPERTY["user-id"];

export const isByAmqp = (attributes: number): boolean => (attributes & WRITER_MASK) === WRITER.amqp;

const PREFIX = "amqp.";
export const HEADER_NAMES: readonly string[] = [
  ...PROPERTIES.map(({ name }) => name),
  ...["exchange", "routing-key", "bcc"],
].map((name) => PREFIX + name);
export const HEADER_NAME_BYTES: readonly Buffer[] = HEADER_NAMES.map((name) => Buffer.from(name));
export const BCC_NAME = "BCC";

const HEADER_TYPES: readonly PropertyType[] = [...PROPERTY_TYPES, "shortstr", "shortstr", "table"];
const BY_NAME_LENGTH = Array.from({ length: MAX_SHORT_STRING_BYTES }, (_, length) =>
  HEADER_NAMES.flatMap((name, header) => (name.length === length ? header : [])),
);
const NO_HEADERS: readonly number[] = [];
const PREFIX_BYTES = Buffer.from(PREFIX);
const MAX_UINT64_DIGITS = 20;

export const hasOurPrefix = (bytes: Buffer, start: number, end: number): boolean =>
  startsWith(bytes, start, end, PREFIX_BYTES);

export function isText(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    if ((bytes[at] as number) >= 0x80) return isUtf8(bytes.subarray(at, end));
  }
  return true;
}

/** The number of the header with this name, or NOT_OURS. */
export function headerNamed(bytes: Buffer, start: number, end: number): number {
  for (const header of BY_NAME_LENGTH[end - start] ?? NO_HEADERS) {
    const name = HEADER_NAME_BYTES[header] as Buffer;
    if (name[name.length - 1] === bytes[end - 1] && startsWith(bytes, start, end, name)) return header;
  }
  return NOT_OURS;
}

/** Whether one of our headers may have this value. A length of -1 is null. */
export function isValidValue(header: number, bytes: Buffer, start: number, length: number): boolean {
  if (length < 0) return false;
  const end = start + length;
  switch (HEADER_TYPES[header] as PropertyType) {
    case "shortstr":
      return length <= MAX_SHORT_STRING_BYTES;
    case "octet":
      return decimalAt(bytes, start, end) <= 0xff;
    case "timestamp": {
      const rough = length <= MAX_UINT64_DIGITS ? decimalAt(bytes, start, end) : Number.NaN;
      return rough < 2 ** 63 || (rough >= 0 && BigInt(bytes.toString("latin1", start, end)) < 2n ** 64n);
    }
    case "table":
      return length === 0 || areEntries(new ByteReader(bytes, start, end));
  }
}

function areEntries(reader: ByteReader): boolean {
  try {
    while (reader.at < reader.end) {
      reader.skip(reader.uint8());
      skipValue(reader);
    }
    return true;
  } catch (error) {
    if (error instanceof AmqpError) return false;
    throw error;
  }
}

/**
 * Field tables, with RabbitMQ's tags, which are not the specification's. A table is a run of entries: a short
 * string, a tag and a value. An array is a run of tags and values. Within a value, both follow a 32-bit length.
 */
import { ByteReader, ByteWriter, malformed } from "./bytes";

export const MAX_NESTING = 32;

type SmallInteger = "byte" | "unsignedbyte" | "short" | "unsignedshort" | "signedint" | "unsignedint";

/** The types are named as in RabbitMQ's error texts. */
export type FieldValue =
  | { readonly type: SmallInteger | "float" | "double"; readonly value: number }
  | { readonly type: "long" | "timestamp"; readonly value: bigint }
  | { readonly type: "longstr" | "binary"; readonly value: Buffer }
  | { readonly type: "bool"; readonly value: boolean }
  | { readonly type: "decimal"; readonly value: { readonly places: number; readonly digits: number } }
  | { readonly type: "array"; readonly value: readonly FieldValue[] }
  | { readonly type: "table"; readonly value: FieldTable }
  | { readonly type: "void"; readonly value: null };

export type FieldType = FieldValue["type"];
/** In the order of the wire. Of entries with one name, the first counts. */
export type FieldTable = ReadonlyMap<string, FieldValue>;

const PREFIXED = -1;
const TYPES: Readonly<Record<FieldType, readonly [tags: string, sizeBytes: number]>> = {
  bool: ["t", 1],
  byte: ["b", 1],
  unsignedbyte: ["B", 1],
  short: ["s", 2],
  unsignedshort: ["u", 2],
  signedint: ["I", 4],
  unsignedint: ["i", 4],
  long: ["lL", 8],
  float: ["f", 4],
  double: ["d", 8],
  decimal: ["D", 5],
  timestamp: ["T", 8],
  void: ["V", 0],
  longstr: ["S", PREFIXED],
  binary: ["x", PREFIXED],
  array: ["A", PREFIXED],
  table: ["F", PREFIXED],
};
const SIGNED: ReadonlySet<FieldType> = new Set(["byte", "short", "signedint"]);
const INTEGERS: ReadonlySet<FieldType> = new Set([
  ...SIGNED,
  ...(["unsignedbyte", "unsignedshort", "unsignedint", "long"] as const),
]);

const BY_TAG = new Array<{ type: FieldType; sizeBytes: number } | undefined>(256).fill(undefined);
for (const [type, [tags, sizeBytes]] of Object.entries(TYPES)) {
  for (const tag of Buffer.from(tags)) BY_TAG[tag] = { type: type as FieldType, sizeBytes };
}

export const tagOf = (type: FieldType): number => TYPES[type][0].charCodeAt(0);

export const textField = (text: string): FieldValue => ({ type: "longstr", value: Buffer.from(text) });
export const longField = (value: number): FieldValue => ({ type: "long", value: BigInt(value) });

export const textOf = (field: FieldValue | undefined): string | undefined =>
  field?.type === "longstr" ? field.value.toString() : undefined;
/** Of any width, since each client library picks its own. */
export const integerOf = (field: FieldValue | undefined): number | undefined =>
  field && INTEGERS.has(field.type) ? Number(field.value) : undefined;

function readTag(reader: ByteReader, depth: number): { type: FieldType; sizeBytes: number } {
  if (depth > MAX_NESTING) throw malformed(`a field table is nested more than ${MAX_NESTING} deep`);
  const tag = reader.uint8();
  const known = BY_TAG[tag];
  if (!known) throw malformed(`a field has the unknown type ${tag}`);
  return known;
}

/** Checks a tag and its value, and steps over them. */
export function skipValue(reader: ByteReader, depth = 1): void {
  const { type, sizeBytes } = readTag(reader, depth);
  if (type !== "table" && type !== "array") {
    reader.skip(sizeBytes === PREFIXED ? reader.uint32() : sizeBytes);
    return;
  }
  const inner = reader.section();
  while (inner.at < inner.end) {
    if (type === "table") inner.skip(inner.uint8());
    skipValue(inner, depth + 1);
  }
}

export function readValue(reader: ByteReader, depth = 1): FieldValue {
  const { type, sizeBytes } = readTag(reader, depth);
  const { bytes } = reader;
  const at = reader.skip(Math.max(0, sizeBytes));
  switch (type) {
    case "longstr":
    case "binary":
      return { type, value: reader.longString() };
    case "table":
      return { type, value: readEntries(reader.section(), depth + 1) };
    case "array": {
      const value: FieldValue[] = [];
      for (const inner = reader.section(); inner.at < inner.end; ) value.push(readValue(inner, depth + 1));
      return { type, value };
    }
    case "void":
      return { type, value: null };
    case "bool":
      return { type, value: bytes[at] !== 0 };
    case "long":
      return { type, value: bytes.readBigInt64BE(at) };
    case "timestamp":
      return { type, value: bytes.readBigUInt64BE(at) };
    case "float":
      return { type, value: bytes.readFloatBE(at) };
    case "double":
      return { type, value: bytes.readDoubleBE(at) };
    case "decimal":
      return { type, value: { places: bytes.readUInt8(at), digits: bytes.readInt32BE(at + 1) } };
    default:
      return {
        type,
        value: SIGNED.has(type) ? bytes.readIntBE(at, sizeBytes) : bytes.readUIntBE(at, sizeBytes),
      };
  }
}

export function readEntries(reader: ByteReader, depth = 1): Map<string, FieldValue> {
  const table = new Map<string, FieldValue>();
  while (reader.at < reader.end) {
    const name = reader.shortString();
    const value = readValue(reader, depth);
    if (!table.has(name)) table.set(name, value);
  }
  return table;
}

function writeValue(writer: ByteWriter, field: FieldValue): void {
  writer.uint8(tagOf(field.type));
  const sizeBytes = TYPES[field.type][1];
  const at = sizeBytes === PREFIXED ? writer.beginSection() : writer.claim(sizeBytes);
  const { bytes } = writer;
  switch (field.type) {
    case "longstr":
    case "binary":
      writer.copy(field.value);
      break;
    case "table":
      writeEntries(writer, field.value);
      break;
    case "array":
      for (const item of field.value) writeValue(writer, item);
      break;
    case "void":
      break;
    case "bool":
      bytes[at] = Number(field.value);
      break;
    case "long":
    case "timestamp":
      bytes.writeBigUInt64BE(BigInt.asUintN(64, field.value), at);
      break;
    case "float":
      bytes.writeFloatBE(field.value, at);
      break;
    case "double":
      bytes.writeDoubleBE(field.value, at);
      break;
    case "decimal":
      bytes.writeInt32BE(field.value.digits, bytes.writeUInt8(field.value.places, at));
      break;
    default:
      if (SIGNED.has(field.type)) bytes.writeIntBE(field.value, at, sizeBytes);
      else bytes.writeUIntBE(field.value, at, sizeBytes);
  }
  if (sizeBytes === PREFIXED) writer.endSection(at);
}

export function writeEntries(writer: ByteWriter, table: FieldTable): void {
  for (const [name, field] of table) {
    writer.shortString(name);
    writeValue(writer, field);
  }
}

/** The entries, with no length before them. */
export function encodeTable(table: FieldTable): Buffer {
  const writer = new ByteWriter();
  writeEntries(writer, table);
  return writer.bytes.subarray(0, writer.length);
}

export const decodeTable = (bytes: Buffer): Map<string, FieldValue> => readEntries(new ByteReader(bytes));

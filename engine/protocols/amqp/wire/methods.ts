/** Reads and writes any method by the schema. Bits that follow each other share an octet, the first lowest. */
import { ByteReader, ByteWriter, malformed, uint32At } from "./bytes";
import { type FieldTable, readEntries, writeEntries } from "./field-table";
import { beginFrame, endFrame, FRAME } from "./frames";
import { type Domain, METHODS } from "./schema";

interface Values extends Record<"octet" | "short" | "long" | "longlong", number> {
  bit: boolean;
  shortstr: string;
  longstr: Buffer;
  table: FieldTable;
}

export type MethodName = keyof typeof METHODS;
type Layout<Name extends MethodName> = (typeof METHODS)[Name][2];
export type Fields<Name extends MethodName> = {
  readonly [Field in keyof Layout<Name>]: Values[Layout<Name>[Field] & Domain];
};
export type Method<Name extends MethodName = MethodName> = Name extends MethodName
  ? { readonly name: Name } & Fields<Name>
  : never;

/** The class and the method's number, as the first four bytes of its frame's payload have them. */
export const idOf = (name: MethodName): number => METHODS[name][0] * 0x10000 + METHODS[name][1];
export const NO_METHOD = 0;
export const methodIdAt = (bytes: Buffer, start: number, end: number): number =>
  end - start < 4 ? NO_METHOD : uint32At(bytes, start);

const NAMES = Object.keys(METHODS) as MethodName[];
const NAME_BY_ID = new Map(NAMES.map((name) => [idOf(name), name]));
const LAYOUTS = Object.fromEntries(NAMES.map((name) => [name, Object.entries(METHODS[name][2])])) as Record<
  MethodName,
  [field: string, domain: Domain][]
>;

type WholeDomain = Exclude<Domain, "bit">;
type Codec<Value> = { read(reader: ByteReader): Value; write(writer: ByteWriter, value: Value): void };

const CODECS: { [Each in WholeDomain]: Codec<Values[Each]> } = {
  octet: { read: (reader) => reader.uint8(), write: (writer, value) => writer.uint8(value) },
  short: { read: (reader) => reader.uint16(), write: (writer, value) => writer.uint16(value) },
  long: { read: (reader) => reader.uint32(), write: (writer, value) => writer.uint32(value) },
  longlong: { read: (reader) => reader.uint64(), write: (writer, value) => writer.uint64(value) },
  shortstr: { read: (reader) => reader.shortString(), write: (writer, value) => writer.shortString(value) },
  longstr: { read: (reader) => reader.longString(), write: (writer, value) => writer.longString(value) },
  table: {
    read: (reader) => readEntries(reader.section()),
    write(writer, value) {
      const lengthAt = writer.beginSection();
      writeEntries(writer, value);
      writer.endSection(lengthAt);
    },
  },
};

/** `start` and `end` bound a method frame's payload. Nothing in the result refers to `bytes`. */
export function decodeMethod(bytes: Buffer, start: number, end: number): Method {
  const reader = new ByteReader(bytes, start, end);
  const id = reader.uint32();
  const name = NAME_BY_ID.get(id);
  if (!name) throw malformed(`unknown method ${id & 0xffff} of class ${id >>> 16}`);
  const method: Record<string, unknown> = { name };
  let bits = 0;
  let bitCount = 0;
  for (const [field, domain] of LAYOUTS[name]) {
    if (domain === "bit") {
      if (bitCount === 0) bits = reader.uint8();
      method[field] = ((bits >> bitCount++) & 1) === 1;
    } else {
      bitCount = 0;
      method[field] = CODECS[domain].read(reader);
    }
  }
  if (reader.at !== end) throw malformed(`bytes follow the fields of '${name}'`);
  return method as Method;
}

const writer = new ByteWriter();

/** A whole frame. */
export function encodeMethod<Name extends MethodName>(
  channel: number,
  name: Name,
  fields: Fields<Name>,
): Buffer {
  writer.length = 0;
  const sizeAt = beginFrame(writer, FRAME.method, channel);
  writer.uint32(idOf(name));
  let bitCount = 0;
  for (const [field, domain] of LAYOUTS[name]) {
    const value = (fields as Record<string, unknown>)[field];
    if (domain === "bit") {
      if (bitCount === 0) writer.uint8(0);
      const at = writer.length - 1;
      writer.bytes[at] = (writer.bytes[at] as number) | (Number(value) << bitCount++);
    } else {
      bitCount = 0;
      (CODECS[domain] as Codec<unknown>).write(writer, value);
    }
  }
  endFrame(writer, sizeAt);
  return writer.toBuffer();
}

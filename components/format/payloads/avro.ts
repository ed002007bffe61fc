/** Avro's binary encoding, read by walking the schema. */
import {
  type Annotation,
  type AvroType,
  nameOfType,
  parseAvroSchema,
} from "@/engine/admin/messages/schemas/avro-schema";
import { confluentFrameOf, type Frame } from "./confluent";
import { type Decoder, type Json, type JsonWriter, LimitError, requireEnd, unsignedOf } from "./json-writer";

const NANOS_PER_UNIT: Readonly<Record<string, bigint>> = { millis: 1_000_000n, micros: 1_000n, nanos: 1n };
const DAY_MS = 86_400_000;
/** 0xc3, 0x01 and the schema's fingerprint. */
const SINGLE_OBJECT_BYTES = 10;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function decimalText(bytes: Uint8Array, scale: number): string {
  const unscaled = BigInt.asIntN(8 * bytes.length, unsignedOf(bytes));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

class AvroReader {
  position = 0;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly writer: JsonWriter,
  ) {}

  /** `field` is the nearest one around the value, for an error to name. */
  read(type: AvroType, field: string): Json {
    const { writer } = this;
    switch (type.kind) {
      case "null":
        return writer.scalar(null);
      case "boolean":
        return writer.scalar(this.choose([false, true], this.take(1, field)[0] as number, "boolean", field));
      case "int":
      case "long":
        return this.integer(this.long(field), type);
      case "float":
        return writer.float32(this.view(4, field).getFloat32(0, true));
      case "double":
        return writer.scalar(this.view(8, field).getFloat64(0, true));
      case "string":
        return this.string(field);
      case "bytes":
      case "fixed": {
        const bytes = this.take(type.kind === "fixed" ? type.size : this.count(field), field);
        return type.scale === undefined
          ? writer.bytes(bytes)
          : writer.literal(decimalText(bytes, type.scale));
      }
      case "enum":
        return writer.scalar(this.choose(type.symbols, this.count(field), "symbol", field));
      case "array":
        return writer.list(() => this.blocks(field, () => this.read(type.of, field)));
      case "map":
        return writer.object(() => this.blocks(field, () => [this.string(field), this.read(type.of, field)]));
      case "record":
        return writer.object(() =>
          type.fields.map(({ name, type: inner }) => [writer.scalar(name), this.read(inner, name)]),
        );
      case "union": {
        const branch = this.choose(type.branches, this.count(field), "branch", field);
        // Only its name tells one record from another.
        const isAmbiguous =
          branch.kind === "record" && type.branches.length > (type.branches.some(isNull) ? 2 : 1);
        if (!isAmbiguous) return this.read(branch, field);
        return writer.object(() => [[writer.scalar(nameOfType(branch)), this.read(branch, field)]]);
      }
    }
  }

  private refuse(field: string, problem: string): never {
    throw new Error(`${field} ${problem}, at byte ${this.position}`);
  }

  private take(length: number, field: string): Uint8Array {
    if (length < 0 || length > this.bytes.length - this.position) this.refuse(field, "runs past the end");
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  private view(length: number, field: string): DataView {
    const { buffer, byteOffset } = this.take(length, field);
    return new DataView(buffer, byteOffset, length);
  }

  private long(field: string): bigint {
    let zigzag = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.bytes[this.position] ?? this.refuse(field, "runs past the end");
      this.position++;
      zigzag |= BigInt(byte & 0x7f) << shift;
      if (zigzag >> 64n) break;
      if (byte < 0x80) return (zigzag >> 1n) ^ -(zigzag & 1n);
    }
    return this.refuse(field, "is a number of more than 64 bits");
  }

  private count(field: string): number {
    return Number(this.long(field));
  }

  private choose<Option>(options: readonly Option[], index: number, noun: string, field: string): Option {
    return options[index] ?? this.refuse(field, `has no ${noun} ${index}`);
  }

  private string(field: string): Json {
    const bytes = this.take(this.count(field), field);
    let text: string;
    try {
      text = UTF8.decode(bytes);
    } catch {
      this.refuse(field, "is not UTF-8");
    }
    return this.writer.scalar(text);
  }

  private integer(value: bigint, { logicalType = "" }: Annotation): Json {
    const [, local, unit = ""] = /^(local-)?timestamp-(millis|micros|nanos)$/.exec(logicalType) ?? [];
    const nanos = NANOS_PER_UNIT[unit];
    if (nanos) return this.writer.time(value * nanos, local ? "" : "Z") ?? this.writer.scalar(value);
    const date = logicalType === "date" ? new Date(Number(value) * DAY_MS).toJSON() : null;
    return this.writer.scalar(date ? date.slice(0, date.indexOf("T")) : value);
  }

  /** A negative count is followed by the block's size in bytes. */
  private *blocks<const Item>(field: string, readItem: () => Item): Generator<Item> {
    for (let count = this.count(field); count !== 0; count = this.count(field)) {
      if (count < 0) this.long(field);
      for (let left = Math.abs(count); left > 0; left--) yield readItem();
    }
  }
}

const isNull = ({ kind }: AvroType): boolean => kind === "null";

function frameOf(bytes: Uint8Array): Frame | undefined {
  if (bytes[0] !== 0xc3 || bytes[1] !== 0x01 || bytes.length < SINGLE_OBJECT_BYTES)
    return confluentFrameOf(bytes);
  return { body: bytes.subarray(SINGLE_OBJECT_BYTES), note: "Single-object encoding" };
}

export function avroDecoder(schemaText: string): Decoder {
  const type = parseAvroSchema(schemaText);
  function readWhole(bytes: Uint8Array, writer: JsonWriter): Json {
    const reader = new AvroReader(bytes, writer);
    const json = reader.read(type, "the value");
    requireEnd(reader.position, bytes);
    return json;
  }

  // A bare value may begin as a frame does. The reading that uses exactly all of the bytes is the right one.
  return (bytes, writer) => {
    const frame = frameOf(bytes);
    if (!frame) return { json: readWhole(bytes, writer), notes: [] };
    try {
      return { json: readWhole(frame.body, writer), notes: [frame.note] };
    } catch (framed) {
      try {
        return { json: readWhole(bytes, writer), notes: [] };
      } catch {
        throw framed instanceof LimitError
          ? framed
          : new Error(`${(framed as Error).message} (${frame.note})`);
      }
    }
  };
}

/** Protobuf, read by walking the schema with protobufjs's `Reader`. Its own decoders are generated code. */
import protobuf, { type Reader } from "protobufjs/minimal";
import {
  type ProtoField as Field,
  nestedMessageAt,
  type ProtobufSchema,
  parseProtobufSchema,
  type Scope as Type,
} from "@/engine/admin/messages/schemas/protobuf-schema";
import { confluentFrameOf } from "./confluent";
import type { Decoder, Json, JsonWriter } from "./json-writer";

const WIRE = { varint: 0, fixed64: 1, sized: 2, group: 3, fixed32: 5 } as const;
const EMPTY = new Uint8Array(0);
/** Read as any scalar, it gives that type's default. */
const ZEROS = new Uint8Array(8);

/** One field as it was sent. `bytes` is without the tag, and of a sized field without the size. */
interface Piece {
  readonly id: number;
  readonly wire: number;
  readonly bytes: Uint8Array;
}

/** What a value is: a field, or the key or value of a map. */
type Kind = Pick<Field, "type" | "resolvedType">;

function piecesOf(bytes: Uint8Array): Piece[] {
  const pieces: Piece[] = [];
  for (const reader = new protobuf.Reader(bytes); reader.pos < reader.len; ) {
    const tagStart = reader.pos;
    const tag = reader.tag();
    const [id, wire, start] = [tag >>> 3, tag & 7, reader.pos];
    if (id === 0) throw new Error(`byte ${tagStart} names the field 0, which no message has`);
    if (wire === WIRE.sized) pieces.push({ id, wire, bytes: reader.bytes() });
    else {
      reader.skipType(wire, 0, id);
      // A group's closing tag is as long as its opening one.
      const end = reader.pos - (wire === WIRE.group ? start - tagStart : 0);
      pieces.push({ id, wire, bytes: bytes.subarray(start, end) });
    }
  }
  return pieces;
}

/** Two encodings of a message, one after the other, are their merger. */
function merged(pieces: readonly Piece[]): Uint8Array {
  if (pieces.length <= 1) return pieces[0]?.bytes ?? EMPTY;
  const all = new Uint8Array(pieces.reduce((sum, { bytes }) => sum + bytes.length, 0));
  let position = 0;
  for (const { bytes } of pieces) {
    all.set(bytes, position);
    position += bytes.length;
  }
  return all;
}

function wireOf({ type, resolvedType }: Kind): number {
  if (resolvedType) return resolvedType.kind === "enum" ? WIRE.varint : WIRE.sized;
  if (type === "string" || type === "bytes") return WIRE.sized;
  if (type === "double" || type.endsWith("fixed64")) return WIRE.fixed64;
  return type === "float" || type.endsWith("fixed32") ? WIRE.fixed32 : WIRE.varint;
}

/** A message may come with its size or as a group, whatever the schema's options say. */
function fits(field: Field, wire: number): boolean {
  if (field.keyType || (field.repeated && wire === WIRE.sized)) return wire === WIRE.sized;
  return wire === wireOf(field) || (wire === WIRE.group && field.resolvedType?.kind === "message");
}

class MessageReader {
  hasUnknownFields = false;

  constructor(private readonly writer: JsonWriter) {}

  message(type: Type, bytes: Uint8Array): Json {
    const { writer } = this;
    const known = new Map<Field, Piece[]>();
    const unknown: Piece[] = [];
    const setInOneOf = new Map<string, Field>();
    for (const piece of piecesOf(bytes)) {
      const field = type.fieldsById.get(piece.id);
      if (!field || !fits(field, piece.wire)) unknown.push(piece);
      else if (!known.get(field)?.push(piece)) {
        known.set(field, [piece]);
        if (!field.oneOf) continue;
        known.delete(setInOneOf.get(field.oneOf) as Field);
        setInOneOf.set(field.oneOf, field);
      }
    }
    this.hasUnknownFields ||= unknown.length > 0;
    const time = type.fullName === "google.protobuf.Timestamp" && unknown.length === 0 && this.time(known);
    return (
      time ||
      writer.object(() => [
        ...Array.from(
          known,
          ([field, pieces]) => [writer.scalar(field.name), this.field(field, pieces)] as const,
        ),
        ...unknown.map((piece) => [writer.scalar(`#${piece.id}`), this.unknown(piece)] as const),
      ])
    );
  }

  private time(known: ReadonlyMap<Field, Piece[]>): Json | undefined {
    let nanos = 0n;
    for (const [field, pieces] of known) {
      if (wireOf(field) !== WIRE.varint || field.repeated || field.keyType) return undefined;
      const count = BigInt(String(new protobuf.Reader((pieces.at(-1) as Piece).bytes).int64()));
      nanos += field.id === 1 ? count * 1_000_000_000n : count;
    }
    return this.writer.time(nanos);
  }

  private unknown({ wire, bytes }: Piece): Json {
    if (wire !== WIRE.varint) return this.writer.bytes(bytes);
    return this.writer.literal(String(new protobuf.Reader(bytes).uint64()));
  }

  private field(field: Field, pieces: readonly Piece[]): Json {
    if (field.keyType) return this.writer.object(() => pieces.map((piece) => this.entry(field, piece)));
    if (!field.repeated) return this.single(field, pieces);
    return this.writer.list(() => pieces.flatMap((piece) => this.items(field, piece)));
  }

  private entry(field: Field, { bytes }: Piece): [Json, Json] {
    const pieces = piecesOf(bytes);
    const part = (kind: Kind, id: number): Json =>
      this.single(
        kind,
        pieces.filter((piece) => piece.id === id && piece.wire === wireOf(kind)),
      );
    return [part({ type: field.keyType as string }, 1), part(field, 2)];
  }

  /** Numbers may come packed, whatever the schema says. */
  private items(field: Field, piece: Piece): Json[] {
    if (piece.wire !== WIRE.sized || wireOf(field) === WIRE.sized) return [this.single(field, [piece])];
    const items: Json[] = [];
    for (const reader = new protobuf.Reader(piece.bytes); reader.pos < reader.len; )
      items.push(this.number(field, reader));
    return items;
  }

  /** The last one counts, and with none it is the default. */
  private single(kind: Kind, pieces: readonly Piece[]): Json {
    if (kind.resolvedType?.kind === "message") return this.message(kind.resolvedType, merged(pieces));
    const bytes = pieces.at(-1)?.bytes;
    if (kind.type === "bytes") return this.writer.bytes(bytes ?? EMPTY);
    if (kind.type === "string") return this.writer.textOrBytes(bytes ?? EMPTY);
    return this.number(kind, new protobuf.Reader(bytes ?? ZEROS));
  }

  private number({ type, resolvedType }: Kind, reader: Reader): Json {
    const { writer } = this;
    if (resolvedType) {
      const id = reader.int32();
      return writer.scalar(resolvedType.valuesById.get(id) ?? id);
    }
    if (type === "float") return writer.float32(reader.float());
    if (type === "double") return writer.scalar(reader.double());
    // A 64-bit one is a `Long`, whose text has every digit.
    return writer.literal(String(reader[type as "int64" | "bool"]()));
  }
}

/** After Confluent's frame comes the path to the message in its file: a count and that many indexes, in zigzag. */
function readFramedType({ messages, chosen }: ProtobufSchema, reader: Reader): Type {
  const count = reader.sint32();
  let type = messages[count > 0 ? reader.sint32() : 0];
  for (let left = count - 1; left > 0; left--) {
    const index = reader.sint32();
    type = type && nestedMessageAt(type, index);
  }
  const found = chosen ?? type;
  if (!found) throw new Error("its Confluent frame names a message that the schema lacks");
  return found;
}

export function protobufDecoder(schemaText: string, messageType?: string): Decoder {
  const schema = parseProtobufSchema(schemaText, messageType);
  return (bytes, writer) => {
    // No field has the number 0, so no bare message begins as a frame does.
    const frame = confluentFrameOf(bytes);
    const head = new protobuf.Reader(frame?.body ?? bytes);
    const type = frame ? readFramedType(schema, head) : (schema.chosen ?? (schema.messages[0] as Type));
    const reader = new MessageReader(writer);
    const json = reader.message(type, head.buf.subarray(head.pos));
    const unknown =
      reader.hasUnknownFields && "Fields that do not fit the schema are shown by their # number";
    return {
      json,
      notes: [type.fullName, frame?.note, unknown].filter((note) => typeof note === "string"),
    };
  };
}

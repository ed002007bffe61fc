/** Every binary format is shown as JSON text that is written here, so no number passes through a double. */
import { toHex } from "../bytes";
import { MAX_DEPTH } from "../json";

/** JSON text. */
export type Json = string;

export interface Decoded {
  readonly json: Json;
  /** What the reader should know beside it. */
  readonly notes: readonly string[];
}

export type Decoder = (bytes: Uint8Array, writer: JsonWriter) => Decoded;

/** No other way of reading the value would get further. */
export class LimitError extends Error {}

const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });
const ENCODER = new TextEncoder();
export const NANOS_PER_SECOND = 1_000_000_000n;
/** Turning more into decimal digits takes long. */
const MAX_INTEGER_BYTES = 1024;

export function unsignedOf(bytes: Uint8Array): bigint {
  if (bytes.length > MAX_INTEGER_BYTES) throw new Error(`a number has more than ${MAX_INTEGER_BYTES} bytes`);
  return BigInt(`0x0${toHex(bytes, "")}`);
}

/** A few bytes can stand for a vast value, so all that is written is counted. */
export class JsonWriter {
  private depth = 0;

  constructor(private charactersLeft: number) {}

  literal(text: string): Json {
    this.charactersLeft -= text.length + 1;
    if (this.charactersLeft < 0) throw new LimitError("it unfolds into more than can be shown");
    return text;
  }

  scalar(value: string | number | bigint | boolean | null): Json {
    if (typeof value === "string") return this.literal(JSON.stringify(value));
    if (typeof value === "number" && !Number.isFinite(value)) return this.scalar(String(value));
    return this.literal(Object.is(value, -0) ? "-0" : String(value));
  }

  /** With the fewest digits that give the same 32 bits. Six cover all that are fewer. */
  float32(value: number): Json {
    for (let digits = 6; digits <= 9 && value !== 0; digits++) {
      const shorter = Number(value.toPrecision(digits));
      if (Math.fround(shorter) === value) return this.scalar(shorter);
    }
    return this.scalar(value);
  }

  bytes(bytes: Uint8Array): Json {
    return this.literal(`"0x${toHex(bytes, "")}"`);
  }

  /** A string that is not UTF-8 is shown as its bytes, and not mended. */
  textOrBytes(bytes: Uint8Array): Json {
    const text = UTF8.decode(bytes);
    const isSame = (byte: number, at: number): boolean => byte === bytes[at];
    const isMended = text.includes("\ufffd") && !ENCODER.encode(text).every(isSame);
    return isMended ? this.bytes(bytes) : this.scalar(text);
  }

  /** In ISO 8601, with every digit. Undefined outside the calendar. */
  time(epochNanos: bigint, zone = "Z"): Json | undefined {
    const nanos = ((epochNanos % NANOS_PER_SECOND) + NANOS_PER_SECOND) % NANOS_PER_SECOND;
    const date = new Date(Number((epochNanos - nanos) / 1_000_000n));
    if (Number.isNaN(date.getTime())) return undefined;
    const fraction = `.${String(nanos).padStart(9, "0")}`.replace(/(\.?000)+$/, "");
    return this.scalar(date.toISOString().replace(".000Z", fraction + zone));
  }

  list(items: () => Iterable<Json>): Json {
    return `[${this.nested(items).join(",")}]`;
  }

  /** A key that is no text is shown as its own JSON. */
  object(entries: () => Iterable<readonly [key: Json, value: Json]>): Json {
    const members = this.nested(entries).map(
      ([key, value]) => `${key.startsWith('"') ? key : this.scalar(key)}:${value}`,
    );
    return `{${members.join(",")}}`;
  }

  private nested<Item>(read: () => Iterable<Item>): Item[] {
    this.literal("[]");
    if (this.depth >= MAX_DEPTH) throw new LimitError(`it is nested more than ${MAX_DEPTH} deep`);
    this.depth++;
    try {
      return [...read()];
    } finally {
      this.depth--;
    }
  }
}

export function requireEnd(position: number, bytes: Uint8Array): void {
  if (position < bytes.length) throw new Error(`it ends after ${position} of ${bytes.length} bytes`);
}

/** The ways to show a value. Each binary format's code is loaded when it is first needed. */
import type { Encoding, TopicSchema } from "@/engine/admin/types";
import { readableText, toBytes } from "../bytes";
import { confluentFrameOf } from "./confluent";
import { type Decoded, type Decoder, JsonWriter, LimitError } from "./json-writer";

export const FORMAT_LABELS = {
  json: "JSON",
  text: "Text",
  hex: "Hex",
  msgpack: "MessagePack",
  cbor: "CBOR",
  avro: "Avro",
  protobuf: "Protobuf",
} as const;

export type Format = keyof typeof FORMAT_LABELS;
export type StructuredFormat = Exclude<Format, "text" | "hex">;

export interface Payload {
  readonly value: string;
  readonly encoding: Encoding;
  readonly valueBytes: number;
  readonly truncated: boolean;
}

/** A larger value is shown as text or hex. */
export const MAX_DECODED_BYTES = 1024 * 1024;

/** How much of a value to ask for: all of one that can be decoded, and else what is shown. */
export const SHOWN_BYTES = 64 * 1024;
export const bytesWorthLoading = (valueBytes: number): number =>
  valueBytes <= MAX_DECODED_BYTES ? MAX_DECODED_BYTES : SHOWN_BYTES;

export const isStructured = (format: Format): format is StructuredFormat =>
  format !== "text" && format !== "hex";

const decodeJson: Decoder = (bytes) => {
  const frame = confluentFrameOf(bytes);
  const json = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(frame?.body ?? bytes);
  // It cannot be seen, and may be just what a consumer chokes on.
  if (json.startsWith("\ufeff"))
    throw new Error("it begins with a byte order mark, which many parsers refuse");
  JSON.parse(json);
  return { json, notes: frame ? [frame.note] : [] };
};

export async function loadDecoder(format: StructuredFormat, schema?: TopicSchema | null): Promise<Decoder> {
  if (format === "json") return decodeJson;
  if (format === "cbor") return (await import("./cbor")).decodeCbor;
  if (format === "msgpack") return (await import("./msgpack")).decodeMessagePack;
  if (schema?.format !== format) throw new Error(`The topic has no ${FORMAT_LABELS[format]} schema.`);
  if (format === "avro") return (await import("./avro")).avroDecoder(schema.text);
  return (await import("./protobuf")).protobufDecoder(schema.text, schema.messageType);
}

/** What a value most likely is, from the topic's schema, the content type that came with it and its first bytes. */
export function guessFormat(payload: Payload, schema?: TopicSchema | null, contentType = ""): Format {
  if (/[/+]cbor\b/i.test(contentType)) return "cbor";
  if (/msgpack|messagepack/i.test(contentType)) return "msgpack";
  if (schema && !/[/+]json\b|^text\//i.test(contentType)) return schema.format;
  const start = toBytes(payload.value.slice(0, 400), payload.encoding);
  const body = confluentFrameOf(start)?.body ?? start;
  // What begins so and does not parse is what an operator is looking for, so it gets the JSON view's complaint.
  if (/^\s*(\{\s*["}]|\[\s*["[{\]]|\[[\d\s,.-]*\]?\s*$)/.test(new TextDecoder().decode(body))) return "json";
  return readableText(payload.value.slice(0, SHOWN_BYTES), payload.encoding) === undefined ? "hex" : "text";
}

/** A failure is a sentence for the reader. */
export function decode(
  decoder: Decoder,
  payload: Payload,
  maxCharacters: number,
): Decoded | { problem: string; isOverLimit: boolean } {
  try {
    return decoder(toBytes(payload.value, payload.encoding), new JsonWriter(maxCharacters));
  } catch (error) {
    return {
      problem: (error as Error).message.replace(/^CBOR decode error: /, "").slice(0, 300),
      isOverLimit: error instanceof LimitError,
    };
  }
}

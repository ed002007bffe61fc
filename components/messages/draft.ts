/** A message being written. What the user leaves alone in a resent one goes out byte for byte. */
import type { Encoding, Header, MessageView, NewMessage } from "@/engine/admin/types";
import { readableText, toBase64, toBytes, toHex } from "../format/bytes";

export type Notation = Encoding | "hex";

/** Bytes as they stand in a form's field. */
export interface Typed {
  readonly text: string;
  readonly notation: Notation;
}

export interface Draft {
  readonly partition: number | undefined;
  readonly key: Typed | null;
  readonly value: Typed;
  readonly tombstone: boolean;
  readonly headers: readonly Header[];
}

/** A longer value would stall a text field. */
export const MAX_EDITED_CHARACTERS = 512 * 1024;

export function typedOf(text: string, encoding: Encoding): Typed {
  const given = { text, notation: encoding };
  if (text.length > MAX_EDITED_CHARACTERS) return given;
  const readable = readableText(text, encoding);
  return readable === undefined ? renotated(given, "hex") : { text: readable, notation: "utf8" };
}

/** Throws, in words for the user, unless the text is in its notation. */
function bytesOf({ text, notation }: Typed): Uint8Array {
  if (notation === "utf8") return toBytes(text, notation);
  const digits = text.replace(/\s/g, "");
  if (notation === "hex") {
    if (digits.length % 2 !== 0 || /[^\da-f]/i.test(digits))
      throw new Error("Hex is two digits from 0 to f for each byte.");
    return Uint8Array.from(digits.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  }
  try {
    return toBytes(digits, notation);
  } catch {
    throw new Error("This is not base64.");
  }
}

/** The same bytes in another notation. */
export function renotated(typed: Typed, notation: Notation): Typed {
  const bytes = bytesOf(typed);
  if (notation !== "utf8") return { text: notation === "hex" ? toHex(bytes) : toBase64(bytes), notation };
  try {
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes), notation };
  } catch {
    throw new Error("These bytes are not UTF-8 text. Edit them as hex.");
  }
}

/** A browser's text field turns every line ending into a line feed. */
export const inField = (text: string): string => text.replace(/\r\n?/g, "\n");

/** After an edit in such a field, old lines keep their endings, and new ones get the value's first. */
export function retyped({ text, notation }: Typed, edited: string): Typed {
  if (!text.includes("\r")) return { text: edited, notation };
  const shown = inField(text);
  const shorter = Math.min(shown.length, edited.length);
  let [head, tail] = [0, 0];
  while (head < shorter && shown[head] === edited[head]) head++;
  while (head + tail < shorter && shown.at(-1 - tail) === edited.at(-1 - tail)) tail++;
  const endings = text.match(/\r\n?|\n/g) ?? [];
  let [line, linesLeft] = [0, edited.split("\n").length - 1];
  const restored = edited.replace(/\n/g, (_, at: number) => {
    const index = at < head ? line++ : at >= edited.length - tail ? -linesLeft : 0;
    linesLeft--;
    return endings.at(index) as string;
  });
  return { text: restored, notation };
}

/** A value too long to edit is still as the broker gave it. */
const base64Of = (typed: Typed): string =>
  typed.notation === "base64" && typed.text.length > MAX_EDITED_CHARACTERS && !/\s/.test(typed.text)
    ? typed.text
    : renotated(typed, "base64").text;

export function encodedValueOf(typed: Typed): { value: string; encoding: Encoding } {
  return typed.notation === "utf8"
    ? { value: typed.text, encoding: "utf8" }
    : { value: base64Of(typed), encoding: "base64" };
}

/** For a form that is checked as it is typed. */
export function attempt<Value>(make: () => Value): { value?: Value; error: Error | null } {
  try {
    return { value: make(), error: null };
  } catch (error) {
    return { error: error as Error };
  }
}

export function emptyDraft(partition: number | undefined): Draft {
  return { partition, key: null, value: { text: "", notation: "utf8" }, tombstone: false, headers: [] };
}

export function draftOf({ partition, key, value, encoding, headers }: MessageView): Draft {
  return {
    partition,
    key: key === null ? null : typedOf(key, encoding),
    value: typedOf(value ?? "", encoding),
    tombstone: value === null,
    headers,
  };
}

/** One encoding covers both key and value. */
export function messageOf({ key, value, tombstone, headers }: Draft): NewMessage {
  const parts = [key, tombstone ? null : value];
  const encoding = parts.every((part) => !part || part.notation === "utf8") ? "utf8" : "base64";
  const [keyText, valueText] = parts.map(
    (part) => part && (encoding === "utf8" ? part.text : base64Of(part)),
  );
  const filled = headers.filter((header) => header.key !== "" || header.value !== "");
  return { key: keyText, value: valueText ?? null, encoding, headers: filled };
}

import type { Encoding } from "@/engine/admin/types";

const BYTES_PER_LINE = 16;
const BYTES_PER_CALL = 8192;
const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

export function toBytes(text: string, encoding: Encoding): Uint8Array<ArrayBuffer> {
  if (encoding === "utf8") return new TextEncoder().encode(text);
  // A loop, since `Uint8Array.from` takes a second over ten megabytes.
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += BYTES_PER_CALL)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + BYTES_PER_CALL));
  return btoa(binary);
}

/**
 * One encoding covers both key and value, so a binary value turns a plain key into base64 too.
 * Returns the text behind such a field, or undefined if it really is binary.
 */
export function readableText(text: string, encoding: Encoding): string | undefined {
  // Binary formats are often valid UTF-8 by chance. Escape is left in, for coloured logs.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
  if (encoding === "utf8") return /[\0-\b\v\f\x0e-\x1a\x1c-\x1f]/.test(text) ? undefined : text;
  const decoded = new TextDecoder("utf-8", { ignoreBOM: true }).decode(toBytes(text, encoding));
  return /\ufffd|[^\P{Cc}\t\r\n]/u.test(decoded) ? undefined : decoded;
}

export function toHex(bytes: Uint8Array, separator = " "): string {
  return Array.from(bytes, (byte) => HEX_PAIRS[byte]).join(separator);
}

/** Position, hex and ASCII columns. */
export function hexDump(bytes: Uint8Array): string {
  const lines: string[] = [];
  for (let position = 0; position < bytes.length; position += BYTES_PER_LINE) {
    const line = bytes.subarray(position, position + BYTES_PER_LINE);
    const ascii = String.fromCharCode(...line).replace(/[^ -~]/g, ".");
    lines.push(
      `${position.toString(16).padStart(6, "0")}  ${toHex(line).padEnd(BYTES_PER_LINE * 3)} ${ascii}`,
    );
  }
  return lines.join("\n");
}

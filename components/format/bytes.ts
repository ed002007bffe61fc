import type { Encoding } from "@/engine/admin/types";

const BYTES_PER_LINE = 16;

export function toBytes(text: string, encoding: Encoding): Uint8Array<ArrayBuffer> {
  if (encoding === "utf8") return new TextEncoder().encode(text);
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/**
 * One encoding covers both key and value, so a binary value turns a plain key into base64 too.
 * Returns the text behind such a field, or undefined if it really is binary.
 */
export function readableText(text: string, encoding: Encoding): string | undefined {
  if (encoding === "utf8") return text;
  const decoded = new TextDecoder("utf-8", { ignoreBOM: true }).decode(toBytes(text, encoding));
  return /\ufffd|[^\P{Cc}\t\r\n]/u.test(decoded) ? undefined : decoded;
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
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

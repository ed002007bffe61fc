/** Keeps text that others wrote from controlling a terminal. */
import { isUtf8 } from "node:buffer";

/** Controls, and the marks that reorder a line. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, "0");

/** `kept` are the controls that stay as they are. */
export function visible(text: string, kept = ""): string {
  return text.replace(UNSAFE, (each) => {
    if (kept.includes(each)) return each;
    const code = each.charCodeAt(0);
    return code < 0x80 ? `\\x${hex(code, 2)}` : `\\u${hex(code, 4)}`;
  });
}

export function visibleBytes(bytes: Buffer, kept = ""): string {
  if (isUtf8(bytes)) return visible(bytes.toString(), kept);
  return bytes.toString("latin1").replace(/[^ -~]/g, (each) => `\\x${hex(each.charCodeAt(0), 2)}`);
}

/** The same value to a parser. JSON itself escapes only the controls below a space. */
export function visibleJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNSAFE, (each) =>
    each === "\n" ? each : `\\u${hex(each.charCodeAt(0), 4)}`,
  );
}

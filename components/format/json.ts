/** Lays JSON out from its own text. No value is converted, so a 64-bit number keeps every digit. */

export interface JsonToken {
  readonly kind: "key" | "string" | "literal" | "layout";
  readonly text: string;
}

/** Indentation grows with the square of the depth, so deeper text is shown as it came. */
export const MAX_DEPTH = 64;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Tokens that join into the indented text; undefined if it is too deep. `text` is valid JSON, or the start of it. */
export function layOutJson(text: string): JsonToken[] | undefined {
  const pieces = text.match(TOKEN) ?? [];
  const tokens: JsonToken[] = [];
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(depth)}`;

  for (const [index, piece] of pieces.entries()) {
    if (piece === "{" || piece === "[") {
      if (++depth > MAX_DEPTH) return undefined;
      tokens.push({ kind: "layout", text: piece + newLine() });
    } else if (piece === "}" || piece === "]") {
      depth--;
      tokens.push({ kind: "layout", text: newLine() + piece });
    } else if (piece === ",") {
      tokens.push({ kind: "layout", text: piece + newLine() });
    } else if (piece === ":") {
      tokens.push({ kind: "layout", text: ": " });
    } else if (piece.startsWith('"')) {
      tokens.push({ kind: pieces[index + 1] === ":" ? "key" : "string", text: piece });
    } else {
      tokens.push({ kind: "literal", text: piece.replace(/\s/g, "") });
    }
  }
  return tokens;
}

import { memo, type ReactNode } from "react";
import type { Encoding } from "@/engine/admin/types";
import { hexDump, readableText, toBytes } from "../format/bytes";
import { type JsonToken, layOutJson } from "../format/json";

/** Past this, JSON is laid out but not coloured: an element for each token would stall the page. */
const MAX_COLOURED_TOKENS = 5000;

const TOKEN_STYLES: Readonly<Record<JsonToken["kind"], string>> = {
  key: "text-accent",
  string: "text-good",
  literal: "text-warning",
  layout: "text-muted",
};

function layOut(text: string): ReactNode {
  const tokens = layOutJson(text);
  if (!tokens) return text;
  if (tokens.length > MAX_COLOURED_TOKENS) return tokens.map((token) => token.text).join("");
  return tokens.map((token, position) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: tokens have only their position
    <span key={position} className={TOKEN_STYLES[token.kind]}>
      {token.text}
    </span>
  ));
}

export const ValueView = memo(function ValueView({
  value,
  encoding,
}: {
  value: string;
  encoding: Encoding;
}): ReactNode {
  const text = readableText(value, encoding);
  return (
    <pre
      className={`max-h-120 overflow-auto rounded-md border bg-surface p-3 font-mono text-xs leading-5 ${text === undefined ? "" : "wrap-anywhere whitespace-pre-wrap"}`}
    >
      {text === undefined ? hexDump(toBytes(value, encoding)) : layOut(text)}
    </pre>
  );
});

import { Download } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { changeView } from "../data/view-state";
import { hexDump, readableText, toBase64, toBytes } from "../format/bytes";
import { type JsonToken, layOutJson, MAX_DEPTH } from "../format/json";
import {
  FORMAT_LABELS,
  type Format,
  isStructured,
  MAX_DECODED_BYTES,
  type Payload,
  SHOWN_BYTES,
} from "../format/payloads/views";
import { formatBytes } from "../format/units";
import { Button } from "../ui/button";
import { CopyButton } from "../ui/copy";
import { optionsOf, Select } from "../ui/field";
import { Notice } from "../ui/notice";
import { Skeleton } from "../ui/states";
import { type Reading, useChosenFormat, useReading, useSchema } from "./payload-format";

/** Past this, JSON is laid out but not coloured: an element for each token would stall the page. */
const MAX_COLOURED_TOKENS = 5000;
const MAX_DECODED_CHARACTERS = 4 * MAX_DECODED_BYTES;
const MAX_SHOWN_CHARACTERS = 128 * 1024;

const TOKEN_STYLES: Readonly<Record<JsonToken["kind"], string>> = {
  key: "text-accent",
  string: "text-good",
  literal: "text-warning",
  layout: "text-muted",
};

interface Shown {
  readonly content: ReactNode;
  readonly isHex?: boolean;
  /** All of it, for the clipboard. */
  readonly text?: string;
  readonly caution?: string;
}

function showJson(json: string): Shown {
  const start = json.slice(0, MAX_SHOWN_CHARACTERS);
  const tokens = layOutJson(start);
  const laidOut = tokens?.map((token) => token.text).join("") ?? start;
  const isCut = start !== json || laidOut.length > 2 * MAX_SHOWN_CHARACTERS;
  const cut = isCut ? "Only its start is shown. Copy or download the value for all of it." : undefined;
  const caution = tokens
    ? cut
    : `It is nested more than ${MAX_DEPTH} deep, so it is not indented. ${cut ?? ""}`;
  if (!tokens || tokens.length > MAX_COLOURED_TOKENS)
    return { content: laidOut.slice(0, 2 * MAX_SHOWN_CHARACTERS), text: json, caution };
  const content = tokens.map((token, position) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: tokens have only their position
    <span key={position} className={TOKEN_STYLES[token.kind]}>
      {token.text}
    </span>
  ));
  return { content, text: json, caution };
}

/** What is not decoded is shown as text if it is text, and else in hex. */
function showRaw({ value, encoding, valueBytes, truncated }: Payload, format: Format): Shown {
  const bytes = toBytes(value.slice(0, 2 * SHOWN_BYTES), encoding).subarray(0, SHOWN_BYTES);
  const whole = truncated ? undefined : (readableText(value, encoding) ?? toBase64(toBytes(value, encoding)));
  const isText =
    format === "text" ||
    (format !== "hex" && readableText(value.slice(0, SHOWN_BYTES), encoding) !== undefined);
  const isTooLarge = isStructured(format) && valueBytes > MAX_DECODED_BYTES;
  const cut = `Cut at ${formatBytes(bytes.length)}. Download the value for all ${formatBytes(valueBytes)}.`;
  const undecoded = isTooLarge ? ` Values above ${formatBytes(MAX_DECODED_BYTES)} are not decoded.` : "";
  return {
    content: isText ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes) : hexDump(bytes),
    isHex: !isText,
    text: whole,
    caution: bytes.length < valueBytes ? cut + undecoded : undefined,
  };
}

function FormatSelect({ reading }: { reading: Reading }): ReactNode {
  const [chosen, schema] = [useChosenFormat(), useSchema()];
  const offered = optionsOf(FORMAT_LABELS).filter(
    ([format]) =>
      (format !== "avro" && format !== "protobuf") || format === schema?.format || format === chosen,
  );
  return (
    <Select<Format | "">
      aria-label="View as"
      className="text-xs *:first:h-7"
      value={chosen ?? ""}
      options={[["", chosen ? "Automatic" : `Automatic: ${FORMAT_LABELS[reading.format]}`], ...offered]}
      onChange={(format) => changeView({ as: format || undefined }, "replace")}
    />
  );
}

interface ValueViewProps {
  payload: Payload;
  contentType?: string;
  downloadPath?: string;
}

export function ValueView({ payload, contentType, downloadPath }: ValueViewProps): ReactNode {
  const reading = useReading(payload, contentType, MAX_DECODED_CHARACTERS);
  const { format, decoded, problem, isLoading } = reading;
  const { value, encoding, valueBytes, truncated } = payload;
  const { content, isHex, text, caution } = useMemo(
    () => (decoded ? showJson(decoded.json) : showRaw({ value, encoding, valueBytes, truncated }, format)),
    [decoded, format, value, encoding, valueBytes, truncated],
  );
  return (
    <div className="flex min-w-0 flex-col gap-2">
      <div className="flex flex-wrap items-center gap-2">
        <FormatSelect reading={reading} />
        <span className="wrap-anywhere flex-1 text-muted text-xs">{decoded?.notes.join(" · ")}</span>
        {text !== undefined && <CopyButton label="Copy value" text={text} />}
        {downloadPath && (
          <Button size="small" asChild>
            <a download href={downloadPath}>
              <Download />
              Download value
            </a>
          </Button>
        )}
      </div>
      {problem && <Notice tone="warning">{problem}</Notice>}
      {isLoading ? (
        <Skeleton className="h-11.5" />
      ) : (
        <pre
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and must do so by keyboard
          tabIndex={0}
          className={`max-h-120 overflow-auto rounded-md border bg-surface p-3 font-mono text-xs leading-5 ${isHex ? "" : "wrap-anywhere whitespace-pre-wrap"}`}
        >
          {content}
        </pre>
      )}
      {caution && <p className="text-warning text-xs">{caution}</p>}
    </div>
  );
}

import type { ReactNode } from "react";
import type { Encoding } from "@/engine/admin/types";
import { readableText, toBytes, toHex } from "../format/bytes";
import type { Payload } from "../format/payloads/views";
import { Tag } from "../ui/labels";
import { useReading } from "./payload-format";

/** More than a row can show. A multiple of four, so that base64 can be cut there. */
const PREVIEW_CHARACTERS = 400;
const MAX_DECODED_CHARACTERS = 32 * 1024;

const hexOf = (text: string, encoding: Encoding): ReactNode => (
  <span className="text-muted">{toHex(toBytes(text.slice(0, PREVIEW_CHARACTERS), encoding))}</span>
);

/** For one line of a list. */
export function Preview({ text, encoding }: { text: string; encoding: Encoding }): ReactNode {
  if (text === "") return <Tag>empty</Tag>;
  return (
    readableText(text.slice(0, PREVIEW_CHARACTERS), encoding) ?? (
      <>
        <Tag>binary</Tag> {hexOf(text, encoding)}
      </>
    )
  );
}

export function ValuePreview({
  payload,
  contentType,
}: {
  payload: Payload;
  contentType?: string;
}): ReactNode {
  const { format, decoded, problem, isOverLimit } = useReading(payload, contentType, MAX_DECODED_CHARACTERS);
  const { value, encoding } = payload;
  if (decoded) return decoded.json.slice(0, PREVIEW_CHARACTERS);
  if (format === "hex" && readableText(value.slice(0, PREVIEW_CHARACTERS), encoding))
    return hexOf(value, encoding);
  const raw = <Preview text={value} encoding={encoding} />;
  if (!problem || isOverLimit || value === "") return raw;
  return (
    <>
      <Tag>does not decode</Tag> {raw}
    </>
  );
}

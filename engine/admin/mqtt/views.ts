import { viewOf } from "../messages/message-view";
import { badCursor } from "../paging";
import type { PayloadView } from "./types";

/** Of a payload in a list. */
export const PREVIEW_BYTES = 256;

export function payloadViewOf(payload: Buffer | null, maxBytes = PREVIEW_BYTES): PayloadView {
  const record = { key: null, value: payload, headers: [], timestamp: 0, offset: 0 };
  const { value, encoding, valueBytes, truncated } = viewOf(0, record, maxBytes);
  return { value: value ?? "", encoding, valueBytes, truncated };
}

export const finiteOrNull = (time: number): number | null => (Number.isFinite(time) ? time : null);

/** A cursor is the key that the next page starts from. In UTF-16, since it may be any string. */
export const cursorOf = (from: string | undefined): string | null =>
  from === undefined ? null : `k${Buffer.from(from, "utf16le").toString("base64url")}`;

export function keyOf(cursor: string | undefined): string {
  if (cursor === undefined) return "";
  if (!/^k[\w-]*$/.test(cursor)) throw badCursor();
  return Buffer.from(cursor.slice(1), "base64url").toString("utf16le");
}

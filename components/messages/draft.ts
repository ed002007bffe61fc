/** A message being written. What the user leaves alone in a resent one goes out byte for byte. */
import type { Encoding, Header, MessageView, NewMessage } from "@/engine/admin/types";

export interface Draft {
  readonly partition: number | undefined;
  readonly key: string | null;
  readonly value: string;
  readonly tombstone: boolean;
  readonly encoding: Encoding;
  readonly headers: readonly Header[];
}

export function emptyDraft(partition: number | undefined): Draft {
  return { partition, key: null, value: "", tombstone: false, encoding: "utf8", headers: [] };
}

export function draftOf({ partition, key, value, encoding, headers }: MessageView): Draft {
  return { partition, key, value: value ?? "", tombstone: value === null, encoding, headers };
}

export function messageOf({ key, value, tombstone, encoding, headers }: Draft): NewMessage {
  const filled = headers.filter((header) => header.key !== "" || header.value !== "");
  return { key, value: tombstone ? null : value, encoding, headers: filled };
}

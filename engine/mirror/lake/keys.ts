/**
 * The lake's keys, from the root of the mirror. Both are stored formats.
 *
 *   lake/topic=NAME/date=YYYY-MM-DD/CREATED-ID-PARTITION-START-END.parquet
 *   lake-progress/CREATED-ID-PARTITION/STEP.json
 *
 * A name can be used again, and after a restore so can an id. With the time of its creation, neither matters.
 */
import { createHash } from "node:crypto";
import type { Partition } from "../../topics/types";

/** With `topic=` and a hash, within the 255 bytes that file systems allow a folder. */
const MAX_NAME_LENGTH = 200;
/** Readers take these for a missing value. */
const READ_AS_NULL = /^(null|__HIVE_DEFAULT_PARTITION__)$/i;

const escaped = (text: string): string =>
  Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");

/** Sorts as a number does. */
export const padded = (value: number): string => String(value).padStart(16, "0");

export function topicPrefixOf(name: string): string {
  const parts = Array.from(name, (character, at) =>
    /[\w.-]/.test(character) && (at > 0 || !READ_AS_NULL.test(name)) ? character : escaped(character),
  );
  let text = parts.join("");
  if (text.length <= MAX_NAME_LENGTH) return `lake/topic=${text}/`;
  while (text.length > MAX_NAME_LENGTH) text = text.slice(0, -(parts.pop() as string).length);
  return `lake/topic=${text}~${createHash("sha256").update(name).digest("hex").slice(0, 16)}/`;
}

const idOf = ({ topic, index }: Partition): string => `${topic.createdAt}-${topic.id}-${index}`;

/** It names both ends, so that a file which is found under it holds what was to be written. */
export function fileKeyOf(
  partition: Partition,
  appendedAt: number,
  startOffset: number,
  endOffset: number,
): string {
  const date = new Date(appendedAt).toISOString().slice(0, 10);
  const name = `${idOf(partition)}-${padded(startOffset)}-${padded(endOffset)}`;
  return `${topicPrefixOf(partition.topic.name)}date=${date}/${name}.parquet`;
}

export const progressPrefixOf = (partition: Partition): string => `lake-progress/${idOf(partition)}/`;

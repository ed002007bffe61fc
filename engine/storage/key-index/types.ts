/** What the rest of the broker sees of the key index. */

/** The exact key of a record, or the exact value of its `tag` or `id` header. */
export interface Term {
  readonly field: "key" | "tag" | "id";
  readonly bytes: Buffer;
}

/** From `start` up to, and not including, `end`. */
export interface OffsetRange {
  start: number;
  end: number;
}

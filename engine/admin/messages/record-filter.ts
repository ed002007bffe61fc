import { ID_HEADER, TAG_HEADER } from "../../records/record";
import type { RecordCursor } from "../../records/record-cursor";
import type { Term } from "../../storage/key-index/types";
import type { MessageFilter } from "../types";
import { bytesOf } from "./text";

const TAG_NAME = Buffer.from(TAG_HEADER);
const ID_NAME = Buffer.from(ID_HEADER);

/** Decides which records a query wants. A record must meet every condition given. */
export class RecordFilter {
  readonly from: number;
  /** The condition to look up in the key index: the one likely to match the fewest records. */
  readonly term: Term | undefined;
  private readonly to: number;
  private readonly key: Buffer | undefined;
  private readonly tag: Buffer | undefined;
  private readonly id: Buffer | undefined;
  private readonly text: Buffer | undefined;

  constructor(filter: MessageFilter) {
    const bytes = (field: "key" | "tag" | "id" | "contains"): Buffer | undefined =>
      filter[field] === undefined ? undefined : bytesOf(filter[field], field);
    this.from = filter.from ?? -Infinity;
    this.to = filter.to ?? Infinity;
    this.key = bytes("key");
    this.tag = bytes("tag");
    this.id = bytes("id");
    this.text = filter.contains ? bytes("contains") : undefined;
    if (this.id) this.term = { field: "id", bytes: this.id };
    else if (this.key) this.term = { field: "key", bytes: this.key };
    else if (this.tag) this.term = { field: "tag", bytes: this.tag };
  }

  /** Bytes that every wanted record holds. */
  get needle(): Buffer | undefined {
    return this.text ?? this.term?.bytes;
  }

  /** One native search, which rules out most batches without a look at their records. */
  mayMatchIn(recordBytes: Buffer): boolean {
    const { needle } = this;
    return needle === undefined || recordBytes.includes(needle);
  }

  /** Walks all of the record's headers, so that a malformed one is found whatever the conditions. */
  matches(cursor: RecordCursor): boolean {
    const { bytes } = cursor;
    let hasTag = this.tag === undefined;
    let hasId = this.id === undefined;
    let hasText = this.text === undefined;
    while (cursor.nextHeader()) {
      const { headerValueStart: start, headerValueLength: length } = cursor;
      hasTag ||= cursor.headerKeyIs(TAG_NAME) && equals(bytes, start, length, this.tag);
      hasId ||= cursor.headerKeyIs(ID_NAME) && equals(bytes, start, length, this.id);
      hasText ||= this.holdsText(bytes, start, length);
    }
    if (!hasTag || !hasId || cursor.timestamp < this.from || cursor.timestamp > this.to) return false;
    if (this.key && !equals(bytes, cursor.keyStart, cursor.keyLength, this.key)) return false;
    return (
      hasText ||
      this.holdsText(bytes, cursor.valueStart, cursor.valueLength) ||
      this.holdsText(bytes, cursor.keyStart, cursor.keyLength)
    );
  }

  private holdsText(bytes: Buffer, start: number, length: number): boolean {
    const { text } = this;
    return (
      text !== undefined && length >= text.length && bytes.subarray(start, start + length).includes(text)
    );
  }
}

/** From the end, where keys that share a prefix differ. */
function equals(bytes: Buffer, start: number, length: number, wanted: Buffer | undefined): boolean {
  if (length !== wanted?.length) return false;
  for (let i = length - 1; i >= 0; i--) if (bytes[start + i] !== wanted[i]) return false;
  return true;
}

import { RecordCursor } from "../../records/record-cursor";
import type { Delivery } from "../types";
import type { Lane } from "./lane";

export const MessageState = { ready: 0, delivered: 1, delayed: 2, dying: 3, settled: 4 } as const;
export type MessageState = (typeof MessageState)[keyof typeof MessageState];

const cursor = RecordCursor.loose();

/** A record at the head of its queue, or taken from it and not yet settled. All others are only in the log. */
export class Message implements Delivery {
  state: MessageState = MessageState.ready;
  /** The subscription that has it. */
  holder: object | undefined = undefined;
  redelivered = false;
  returns = 0;
  /** These five come from the record, which a message from stored state has yet to read. */
  timestamp = 0;
  sizeBytes = 0;
  /** When it expires; 0 for never. While it is delayed, when that ends. */
  deadline = 0;
  /** Dropped whenever keeping it might pin much memory, and read again on demand. */
  bytes: Buffer | undefined = undefined;
  recordStart = 0;

  constructor(
    readonly lane: Lane,
    readonly offset: number,
  ) {}

  get partition(): number {
    return this.lane.source.partition.index;
  }

  /** A shared cursor, before the first header. The message must have its bytes. */
  get record(): RecordCursor {
    return cursor.standOn(this.bytes as Buffer, this.recordStart, this.offset, this.timestamp);
  }
}

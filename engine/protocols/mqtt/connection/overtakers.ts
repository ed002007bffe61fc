import { randomBytes } from "node:crypto";
import { crc32c } from "../../../common/checksum";
import { RecordCursor } from "../../../records/record-cursor";
import type { LiveRun } from "../publishing/types";
import { StoredMessage } from "../records/stored-message";

const MAX_TOPICS = 10_000;

const cursor = RecordCursor.loose();
const message = new StoredMessage();

/**
 * While a connection is owed retained messages: the later values that it was sent meanwhile. One can pass the value
 * before it while that is being read, or waits in the session's queue, and the old one must not follow then.
 */
export class Overtakers {
  /** Reads of the retained store that are under way. */
  private reads = 0;
  /** The messages in the session's queue that carry `mark`. For those with another, it knows too little. */
  private queued = 0;
  private mark: string | undefined;
  private sent: Map<string, { timestamp: number; checksum: number }> | undefined;

  get isWatching(): boolean {
    return this.reads + this.queued > 0;
  }

  beginRead(): void {
    this.reads++;
  }

  endRead(): void {
    this.reads--;
    if (!this.isWatching) this.sent = undefined;
  }

  /** For a retained message that goes into the queue. */
  nextMark(): string {
    this.queued++;
    this.mark ??= randomBytes(6).toString("base64url");
    return this.mark;
  }

  /** For a retained message that comes out of the queue. Undefined if it cannot tell. */
  wasOvertaken(topic: string, timestamp: number, queued: StoredMessage): boolean | undefined {
    if (this.queued === 0 || queued.retainedMark !== this.mark) return undefined;
    const hasLater = this.hasLater(topic, timestamp, queued.payload);
    this.queued--;
    if (!this.isWatching) this.sent = undefined;
    return hasLater;
  }

  /** The message is being sent. */
  note(topic: string, timestamp: number, sent: StoredMessage): void {
    if (!sent.retain || !this.isWatching) return;
    this.sent ??= new Map();
    this.sent.delete(topic);
    this.sent.set(topic, { timestamp, checksum: crc32c(sent.payload) });
    if (this.sent.size <= MAX_TOPICS) return;
    this.sent.delete(this.sent.keys().next().value as string);
    this.queued = 0;
    this.mark = undefined;
    if (!this.isWatching) this.sent = undefined;
  }

  noteRun({ topic, bytes, start, end, timestamp }: LiveRun): void {
    for (let at = start; at < end; at = cursor.recordEnd)
      this.note(topic.text, timestamp, message.read(cursor.standOn(bytes, at, 0, timestamp)));
  }

  /** The same value does not count, since a message's own record may be stamped after its retained copy. */
  hasLater(topic: string, timestamp: number, payload: Buffer): boolean {
    const sent = this.sent?.get(topic);
    return sent !== undefined && sent.timestamp > timestamp && sent.checksum !== crc32c(payload);
  }
}

import { crc32c } from "../../../common/checksum";

/** One that is forgotten only lets an old value through, so the oldest go first. */
const MAX_TOPICS = 10_000;

/**
 * While a connection is owed retained messages: the later values that it was sent meanwhile. Another node can put
 * one in the session's queue while the value before it is being read, which must not follow it then.
 */
export class Overtakers {
  /** Walks that are under way, and retained messages that are in the session's queue. */
  private owed = 0;
  private sent: Map<string, { timestamp: number; checksum: number }> | undefined;

  expect(count: number): void {
    this.owed += count;
  }

  onPassed(): void {
    if (this.owed > 0 && --this.owed === 0) this.sent = undefined;
  }

  /** A message that was published with RETAIN is being sent. */
  note(topic: string, timestamp: number, payload: Buffer): void {
    if (this.owed === 0) return;
    this.sent ??= new Map();
    this.sent.delete(topic);
    this.sent.set(topic, { timestamp, checksum: crc32c(payload) });
    if (this.sent.size > MAX_TOPICS) this.sent.delete(this.sent.keys().next().value as string);
  }

  /** The same value does not count, since a message's own record may be stamped after its retained copy. */
  hasLater(topic: string, timestamp: number, payload: Buffer): boolean {
    const sent = this.sent?.get(topic);
    return sent !== undefined && sent.timestamp > timestamp && sent.checksum !== crc32c(payload);
  }
}

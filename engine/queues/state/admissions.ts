import type { QueueRules } from "../types";

/** A publisher that has died gives nothing back. */
const RESERVATION_MS = 30_000;

export interface Load {
  readonly count: number;
  readonly bytes: number;
}

export const exceeds = ({ maxLength, maxBytes }: QueueRules, count: number, bytes: number): boolean =>
  count > (maxLength ?? count) || bytes > (maxBytes ?? bytes);

/** Room that publishers have reserved in a queue that refuses when it is full, until their appends commit. */
export class Admissions {
  private readonly reserved = new Map<string, Load & { readonly until: number }>();

  /** Which of the batches fit. The first `room` messages go straight to consumers, and are never ready. */
  reserve(ticket: string, rules: QueueRules, ready: Load, room: number, batches: readonly Load[]): boolean[] {
    const now = performance.now();
    let { count, bytes } = ready;
    this.reserved.delete(ticket);
    for (const [each, load] of this.reserved) {
      if (load.until < now) this.reserved.delete(each);
      else [count, bytes] = [count + load.count, bytes + load.bytes];
    }
    const own = { count: 0, bytes: 0, until: now + RESERVATION_MS };
    this.reserved.set(ticket, own);
    return batches.map((batch) => {
      const waiting = count + own.count + batch.count - room;
      const allBytes = bytes + own.bytes + batch.bytes;
      if (waiting > 0 && exceeds(rules, waiting, (allBytes * waiting) / (waiting + room))) return false;
      own.count += batch.count;
      own.bytes += batch.bytes;
      return true;
    });
  }

  release(ticket: string): void {
    this.reserved.delete(ticket);
  }
}

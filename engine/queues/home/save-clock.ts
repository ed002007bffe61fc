/** Acks have no answer, so they wait a moment for others, from all of a node's queues, to share their sync. */

const MIN_DELAY_MS = 20;
/** With many busy queues each is written less often, up to this. */
const MAX_CROWDED_DELAY_MS = 200;
const DELAY_MS_PER_QUEUE = 1;
/** A large state is written less often still, so that it takes a small part of the disk's time. */
const BYTES_PER_MS = 2_048;

export interface Saver {
  saveAll(): unknown;
}

export class SaveClock {
  private readonly due = new Set<Saver>();
  private savedCount = 0;
  private largestBytes = 0;

  soon(saver: Saver): void {
    if (this.due.size === 0) {
      const crowdedMs = Math.min(MAX_CROWDED_DELAY_MS, this.savedCount * DELAY_MS_PER_QUEUE);
      setTimeout(
        () => this.strike(),
        Math.max(MIN_DELAY_MS, crowdedMs, this.largestBytes / BYTES_PER_MS),
      ).unref();
    }
    this.due.add(saver);
  }

  onSaved(sizeBytes: number): void {
    this.savedCount++;
    this.largestBytes = Math.max(this.largestBytes, sizeBytes);
  }

  private strike(): void {
    const savers = [...this.due];
    this.due.clear();
    this.savedCount = this.largestBytes = 0;
    for (const saver of savers) saver.saveAll();
  }
}

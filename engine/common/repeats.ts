const PAUSE_MS = 60_000;

/** Keeps a warning to once a minute for each of a bounded set of reasons. */
export class Repeats {
  private readonly toldAtByReason = new Map<string, number>();

  isNews(reason: string): boolean {
    const now = performance.now();
    if (now < (this.toldAtByReason.get(reason) ?? -PAUSE_MS) + PAUSE_MS) return false;
    this.toldAtByReason.set(reason, now);
    return true;
  }
}

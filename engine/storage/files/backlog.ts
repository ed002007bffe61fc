const LIMIT_BYTES = 96 * 1024 * 1024;

/** The memory held for appends that the disk or the index has yet to take. Producers pause at its limit. */
export class Backlog {
  /** Since the start. Background work watches it to tell whether producers are active. */
  producedBatches = 0;
  private bytes = 0;
  private waiting: (() => void)[] = [];

  get congested(): boolean {
    return this.bytes > LIMIT_BYTES;
  }

  whenClear(resume: () => void): void {
    if (this.congested) this.waiting.push(resume);
    else queueMicrotask(resume);
  }

  add(bytes: number): void {
    this.bytes += bytes;
  }

  remove(bytes: number): void {
    this.bytes -= bytes;
    if (this.waiting.length === 0 || this.congested) return;
    for (const resume of this.waiting.splice(0)) queueMicrotask(resume);
  }
}

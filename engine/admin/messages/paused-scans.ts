import type { TopicScan } from "./topic-scan";

const KEEP_MS = 30_000;
const MAX_SCANS = 32;
const MAX_HELD_BYTES = 64 * 1024 * 1024;

/** Scans that wait for the request for their next page. Losing one costs time only: its cursor makes another. */
export class PausedScans {
  private readonly byRequest = new Map<string, { scan: TopicScan; bytes: number; expiry: NodeJS.Timeout }>();
  private heldBytes = 0;

  put(request: string, scan: TopicScan): void {
    this.take(request);
    const bytes = scan.heldBytes;
    const expiry = setTimeout(() => this.take(request), KEEP_MS).unref();
    this.byRequest.set(request, { scan, bytes, expiry });
    this.heldBytes += bytes;
    for (const oldest of this.byRequest.keys()) {
      if (this.byRequest.size <= MAX_SCANS && this.heldBytes <= MAX_HELD_BYTES) break;
      this.take(oldest);
    }
  }

  take(request: string): TopicScan | undefined {
    const paused = this.byRequest.get(request);
    if (!paused) return undefined;
    this.byRequest.delete(request);
    clearTimeout(paused.expiry);
    this.heldBytes -= paused.bytes;
    return paused.scan;
  }
}

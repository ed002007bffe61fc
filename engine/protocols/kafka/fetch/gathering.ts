import { giveBack } from "../../../common/buffer-pool";
import { Pacer } from "../../../common/pacer";
import { BATCH_HEADER_BYTES } from "../../../records/batch-header";
import { Refusal } from "../errors";
import type { PartitionFetch } from "./partition-fetch";

const MAX_PARALLEL_READS = 64;
/** A response this large, and within an eighth of its limit, gains less from the rest than another read costs. */
const LARGE_BYTES = 1024 * 1024;

/** Shares a response's byte limit among partitions in request order. The very first batch always fits. */
export class Gathering {
  bytes = 0;
  /** A batch did not fit, so waiting for more is pointless. */
  isFull = false;
  private readonly pacer = new Pacer();

  constructor(
    private readonly maxBytes: number,
    private readonly version: number,
  ) {}

  async read(ready: readonly PartitionFetch[]): Promise<void> {
    for (let next = 0; next < ready.length; ) {
      if (next > 0 && this.pacer.due) await this.pacer.rest();
      // Partitions whose limits fit side by side are read at once.
      const wave: PartitionFetch[] = [];
      const reads: Promise<Buffer | Refusal>[] = [];
      let roomBytes = Math.max(0, this.maxBytes - this.bytes);
      for (const fetch of ready.slice(next, next + MAX_PARALLEL_READS)) {
        if (wave.length > 0 && fetch.roomBytes > roomBytes) break;
        const limitBytes = Math.max(0, Math.min(fetch.roomBytes, roomBytes));
        roomBytes -= limitBytes;
        wave.push(fetch);
        reads.push(fetch.read(limitBytes));
      }
      next += wave.length;
      const runs = await Promise.all(reads);
      if (!wave.every((fetch, index) => this.take(fetch, runs[index] as Buffer | Refusal))) return;
      if (this.bytes >= Math.max(LARGE_BYTES, (this.maxBytes * 7) / 8)) {
        this.isFull = true;
        return;
      }
    }
  }

  /** Returns false once the response has no room left. */
  private take(fetch: PartitionFetch, run: Buffer | Refusal): boolean {
    if (run instanceof Refusal) {
      fetch.errorCode = run.errorCode;
      return true;
    }
    const fitsResponse = this.bytes + run.length <= this.maxBytes;
    if (this.bytes === 0 || (fitsResponse && run.length <= fetch.roomBytes)) {
      fetch.add(run, this.version);
      // A batch that only steps over a gap ends no wait: kafkajs stays where it is, and would ask again at once.
      if (run.length > BATCH_HEADER_BYTES) this.bytes += run.length;
    } else {
      giveBack(run);
      this.isFull = true;
    }
    if (!fitsResponse) this.isFull = true;
    return fitsResponse;
  }
}

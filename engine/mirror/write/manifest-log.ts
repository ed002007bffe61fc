/** Appends manifests. A number that someone else has taken means that this writer is no longer the mirror's. */
import { BrokerError } from "../../common/errors";
import { type Bucket, KeyTaken } from "../bucket/types";
import {
  changesBetween,
  encodeManifest,
  type Files,
  type Manifest,
  type ManifestHead,
  manifestKey,
} from "../format/manifest";
import { manifestNumbers, type StoredCut } from "../read/manifests";
import { withRetries } from "../retry";

/** What one more manifest costs a restore, as a size. A whole one is written once the changes cost as much. */
const REQUEST_COST_BYTES = 4 * 1024;
const MIN_CHAIN_BYTES = 64 * REQUEST_COST_BYTES;
const NO_FILES: Files = new Map();

export class Fenced extends BrokerError {
  constructor(message: string) {
    super("CANNOT_START", message);
  }
}

const takenOver = ({ url }: Bucket): Fenced =>
  new Fenced(`Another broker has taken over the mirror ${url}, so this one must not go on`);

export class ManifestLog {
  /** The newest manifest that is known to be stored. */
  stored: StoredCut | undefined;
  /** One whose write may or may not have landed. No other may take its number. */
  private pending: { readonly cut: StoredCut; readonly bytes: Buffer } | undefined;
  /** The last that this writer made, for the next to hold a copy of. */
  private last: Manifest | undefined;
  private wholeBytes = 0;
  private chainBytes = Number.POSITIVE_INFINITY;

  /** `newest` is the highest number in the bucket, and `base` the cut that the first manifest may build on. */
  constructor(
    private readonly bucket: Bucket,
    private readonly signal: AbortSignal,
    public newest: number,
    base: StoredCut | undefined,
  ) {
    this.stored = base;
  }

  get hasPending(): boolean {
    return this.pending !== undefined;
  }

  /** The next manifest leans on no earlier one. */
  startAfresh(): void {
    this.chainBytes = Number.POSITIVE_INFINITY;
  }

  get wantsWhole(): boolean {
    return this.chainBytes === Number.POSITIVE_INFINITY;
  }

  /** A claim is kept for good, so it is never written whole if it can help it. */
  async append(files: Files, fields: Omit<ManifestHead, "number" | "base">, isClaim = false): Promise<void> {
    const number = this.newest + 1;
    const follows = this.stored?.head.number === this.newest;
    const isDue = this.chainBytes > Math.max(MIN_CHAIN_BYTES, this.wholeBytes);
    const parent = follows && (isClaim || !isDue) ? this.stored : undefined;
    const head = { ...fields, number, base: parent?.head.base ?? number };
    const manifest = { ...head, ...changesBetween(parent?.files ?? NO_FILES, files) };
    const bytes = await encodeManifest({ ...manifest, previous: parent && this.last });
    if (parent) this.chainBytes += bytes.length + REQUEST_COST_BYTES;
    // Its copy is no change, and must not make the next whole one due.
    else [this.wholeBytes, this.chainBytes] = [bytes.length, -bytes.length];
    this.last = manifest;
    this.newest = number;
    this.pending = { cut: { head, files }, bytes };
    await this.settle();
  }

  /** Throws `Fenced` if another writer has gone further. */
  async assertNewest(): Promise<void> {
    const later = await manifestNumbers(this.bucket, this.newest);
    if (later.some((number) => number > this.newest)) throw takenOver(this.bucket);
  }

  /** Writes the pending manifest, if there is one, again. */
  async settle(): Promise<void> {
    const { bucket, pending, signal } = this;
    if (!pending) return;
    const key = manifestKey(pending.cut.head.number);
    try {
      await withRetries(() => bucket.put(key, [pending.bytes], { ifAbsent: true, signal }), signal);
    } catch (error) {
      if (!(error instanceof KeyTaken)) throw error;
      const found = await withRetries(() => bucket.get(key, { signal }), signal);
      if (!found) throw error;
      if (!found.equals(pending.bytes)) throw takenOver(bucket);
    }
    this.stored = pending.cut;
    this.pending = undefined;
  }
}

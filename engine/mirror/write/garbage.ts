/** Deletes what no kept manifest names. A cut is kept for a while after the next, for those who are reading it. */
import { Fifo } from "../../common/fifo";
import type { Bucket } from "../bucket/types";
import { DATA_FOLDER, dataKey, termOf } from "../format/extents";
import { type ManifestHead, manifestKey } from "../format/manifest";
import { manifestNumbers } from "../read/manifests";
import { withRetries } from "../retry";
import type { Holdings } from "./holdings";
import type { ManifestLog } from "./manifest-log";

interface Heap {
  readonly since: number;
  readonly keys: readonly string[];
}

export class Garbage {
  private readonly heaps = new Fifo<Heap>();
  /** The manifests that the newest builds on, itself included. */
  private chain: number[];

  constructor(
    private readonly bucket: Bucket,
    private readonly log: ManifestLog,
    private readonly keepMs: number,
    existing: readonly number[],
  ) {
    this.chain = [...existing];
  }

  /**
   * A claim stays, since its number is the one that the writer before would take next, however long it was
   * paused. `objects` are those that this manifest is the first to do without.
   */
  onStored({ number, base, terms }: ManifestHead, objects: readonly string[]): void {
    const isNeeded = (each: number): boolean => each >= base || terms.includes(each);
    const passed = base === number ? this.chain.filter((each) => !isNeeded(each)) : [];
    if (passed.length > 0) this.chain = this.chain.filter(isNeeded);
    this.chain.push(number);
    this.add([...passed.map(manifestKey), ...objects.map(dataKey)]);
  }

  async deleteDue(): Promise<void> {
    const { bucket, heaps, log } = this;
    const before = performance.now() - this.keepMs;
    let count = 0;
    while ((heaps.at(count)?.since ?? Number.POSITIVE_INFINITY) <= before) count++;
    if (count === 0) return;
    // A later writer may still need what this one is done with.
    await log.assertNewest();
    const keys = Array.from({ length: count }, (_, at) => (heaps.at(at) as Heap).keys).flat();
    await withRetries(() => bucket.delete(keys));
    for (; count > 0; count--) heaps.shift();
  }

  /**
   * Lists the bucket, for what earlier starts left behind, and for what has vanished from it. Resolves with
   * whether the newest cut's manifests are all there, and the objects that are missing or of another size.
   */
  async survey(holdings: Holdings, term: number): Promise<{ isChainWhole: boolean; lost: Set<string> }> {
    const { bucket } = this;
    const expected = new Map(Array.from(holdings.objects, ([object, { sizeBytes }]) => [object, sizeBytes]));
    const { number, base } = (this.log.stored as { head: ManifestHead }).head;
    const strays: string[] = [];
    for await (const { key, sizeBytes } of bucket.list(DATA_FOLDER)) {
      const object = key.slice(DATA_FOLDER.length);
      if (expected.get(object) === sizeBytes) expected.delete(object);
      else if (!expected.has(object) && /^\d+-\d+$/.test(object) && termOf(object) < term)
        strays.push(object);
    }
    holdings.release(strays);
    const numbers = (await manifestNumbers(bucket, base - 1)).filter((each) => each <= number);
    return {
      isChainWhole: numbers.length === number - base + 1,
      lost: new Set([...expected.keys()].filter((object) => holdings.objects.has(object))),
    };
  }

  private add(keys: readonly string[]): void {
    if (keys.length > 0) this.heaps.push({ since: performance.now(), keys });
  }
}

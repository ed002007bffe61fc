import { hasCode } from "../../common/errors";
import { sumOf } from "../../common/lists";
import { forEachConcurrently } from "../../common/serial";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import type { Partition } from "../../topics/types";
import type { MessageView, UnreadableRange } from "../types";
import { type Found, PartitionScan, type ScanPlan } from "./partition-scan";
import { noSuchTopic } from "./require";

export interface ScanLimits {
  /** How much one call scans, after decompression. */
  readonly scanBytes: number;
  /** How much one page holds. Its first message may be larger. */
  readonly pageBytes: number;
  /** How much one scan holds for later pages, over all its partitions. */
  readonly lookaheadBytes: number;
}

const MAX_UNREADABLE_RANGES = 100;
const LOOKUPS_AT_ONCE = 8;

export interface ScannedPage {
  readonly found: (Found & { readonly view: MessageView })[];
  readonly unreadable: UnreadableRange[];
}

/**
 * Merges partitions by always taking the earliest, or the latest, of their next messages. A message is given
 * out only when every partition's next is known, so the order does not depend on where pages end.
 */
export class TopicScan {
  readonly partitions: readonly PartitionScan[];

  constructor(
    ranges: ReadonlyMap<Partition, OffsetRange>,
    private readonly plan: ScanPlan,
    private readonly limits: ScanLimits,
  ) {
    const shareBytes = limits.lookaheadBytes / ranges.size;
    this.partitions = [...ranges].map(
      ([partition, range]) => new PartitionScan(partition, range, plan, shareBytes),
    );
  }

  get heldBytes(): number {
    return sumOf(this.partitions, (scan) => scan.heldBytes);
  }

  /** `committed` is by partition number. */
  followRetention(committed: ReadonlyMap<number, OffsetRange>): void {
    for (const scan of this.partitions) scan.followRetention(committed.get(scan.partition.index)?.start ?? 0);
  }

  async nextPage(limit: number): Promise<ScannedPage> {
    const page: ScannedPage = { found: [], unreadable: [] };
    try {
      await this.fill(page, limit);
    } catch (error) {
      // The messages before damage are served. The next page starts at it, and fails.
      if (!hasCode(error, "DATA_DAMAGED") || page.found.length + page.unreadable.length === 0) throw error;
    }
    return page;
  }

  private async fill({ found, unreadable }: ScannedPage, limit: number): Promise<void> {
    const { scanBytes, pageBytes } = this.limits;
    if (this.plan.filter.term) {
      await forEachConcurrently(this.partitions, LOOKUPS_AT_ONCE, (scan) => scan.prepare());
    }
    const unranked = this.partitions.toReversed();
    /** The partition whose head comes next is last. */
    const ranked: Ranked[] = [];
    let spentBytes = 0;
    let weightBytes = 0;

    while (found.length < limit) {
      for (let scan = unranked.pop(); scan; scan = unranked.pop()) {
        while (!scan.head && !scan.done) {
          if (spentBytes >= scanBytes || unreadable.length >= MAX_UNREADABLE_RANGES) return;
          const costBytes = await advance(scan, unreadable);
          // Finding the first heads is free, or a topic of many partitions might never get past that.
          if (!scan.head || found.length > 0) spentBytes += costBytes;
        }
        if (scan.head) this.rank(ranked, { scan, head: scan.head });
      }
      const next = ranked.pop();
      if (!next) return;
      const { scan, head } = next;
      if (found.length > 0 && weightBytes + head.match.weightBytes > pageBytes) return;
      if (head.view) {
        found.push({ match: head.match, engine: head.engine, view: head.view });
        weightBytes += head.match.weightBytes;
        scan.dropHead();
      } else {
        await advance(scan, unreadable);
      }
      unranked.push(scan);
    }
  }

  private rank(ranked: Ranked[], entry: Ranked): void {
    const direction = this.plan.backward ? -1 : 1;
    let low = 0;
    for (let high = ranked.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (direction * compare(entry, ranked[middle] as Ranked) < 0) low = middle + 1;
      else high = middle;
    }
    ranked.splice(low, 0, entry);
  }
}

interface Ranked {
  readonly scan: PartitionScan;
  readonly head: Found;
}

function compare(a: Ranked, b: Ranked): number {
  return a.head.match.timestamp - b.head.match.timestamp || a.scan.partition.index - b.scan.partition.index;
}

/** A topic deleted under a scan must not look like one that has been read to its end. */
async function advance(scan: PartitionScan, unreadable: UnreadableRange[]): Promise<number> {
  const { topic } = scan.partition;
  try {
    const costBytes = await scan.advance(unreadable);
    if (!topic.deleted) return costBytes;
  } catch (error) {
    if (!topic.deleted) throw error;
  }
  throw noSuchTopic(topic.name);
}

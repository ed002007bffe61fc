/** Copies the messages that a filter matches to the end of a topic, in each partition's order. */
import { setTimeout as sleep } from "node:timers/promises";
import type { UserRate } from "../../access/rates";
import { BrokerError } from "../../common/errors";
import { sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import { partitionForKey } from "../../records/partitioner";
import type { Topic } from "../../topics/types";
import type { MessageReader } from "./message-reader";
import type { Publisher } from "./publisher";
import { noSuchTopic } from "./require";
import type { MessageFilter, MessagePage, MessageView, ReplayProgress } from "./types";

const PAGE_MESSAGES = 1_000;
const MAX_BATCH_BYTES = 1024 * 1024;
/** More than the framing of a batch, of a record and of a header can take. */
const OVERHEAD_BYTES = { batch: 64, record: 32, header: 10 };

export interface ReplayOrder {
  readonly source: Topic;
  readonly target: Topic;
  readonly filter: MessageFilter;
  readonly limit: number;
  readonly rate: UserRate | undefined;
  /** Throws once its user may no longer read the one or write the other. */
  requireRights(): void;
}

const offsetsIn = (ranges: MessagePage["unreadable"]): number =>
  sumOf(ranges, ({ startOffset, endOffset }) => endOffset - startOffset);

/** Never too low. */
function sizeOf({ key, valueBytes, headers }: MessageView): number {
  let sizeBytes = OVERHEAD_BYTES.record + Buffer.byteLength(key ?? "") + valueBytes;
  for (const header of headers)
    sizeBytes += OVERHEAD_BYTES.header + Buffer.byteLength(header.key + (header.value ?? ""));
  return sizeBytes;
}

export class Replay {
  readonly progress: ReplayProgress = { offsets: 0, scanned: 0, copied: 0, duplicates: 0, unreadable: 0 };
  isCancelled = false;

  constructor(
    private readonly reader: MessageReader,
    private readonly publisher: Publisher,
    readonly order: ReplayOrder,
  ) {}

  /** A read ends where the topic ended at its first page, so a replay never meets its own copies. */
  async run(): Promise<void> {
    const { progress } = this;
    const { source, filter } = this.order;
    let cursor: string | undefined;
    for (let left = this.order.limit; left > 0 && !this.isCancelled; ) {
      this.check();
      const limit = Math.min(PAGE_MESSAGES, left);
      const page = await this.reader.read({ ...filter, name: source.name, cursor, limit });
      const scanned = progress.scanned + page.scannedOffsets;
      progress.offsets = scanned + page.remainingOffsets;
      for (const { partition, messages } of await this.batchesOf(page.items)) {
        if (this.isCancelled) return;
        await this.store(partition, messages);
      }
      progress.scanned = scanned;
      progress.unreadable += offsetsIn(page.unreadable);
      if (page.nextCursor === null) return;
      cursor = page.nextCursor;
      left -= page.items.length;
    }
  }

  /** A topic made again under the name is another. */
  private check(): void {
    const { source, target } = this.order;
    this.order.requireRights();
    for (const topic of [source, target]) if (topic.deleted) throw noSuchTopic(topic.name);
  }

  /** In another topic a key goes where that topic's producers would put it. */
  private partitionOf({ key, encoding, partition }: MessageView): number {
    const { source, target } = this.order;
    if (key === null || source === target) return partition % target.partitionCount;
    return partitionForKey(Buffer.from(key, encoding), target.partitionCount);
  }

  private async batchesOf(items: MessageView[]): Promise<{ partition: number; messages: MessageView[] }[]> {
    const roomBytes = Math.min(MAX_BATCH_BYTES, this.order.target.settings.maxMessageBytes);
    const batches: { partition: number; messages: MessageView[]; sizeBytes: number }[] = [];
    const open = new Map<number, (typeof batches)[number]>();
    const pacer = new Pacer();
    for (const message of items) {
      const [partition, sizeBytes] = [this.partitionOf(message), sizeOf(message)];
      let batch = open.get(partition);
      if (!batch || batch.sizeBytes + sizeBytes > roomBytes) {
        batch = { partition, messages: [], sizeBytes: OVERHEAD_BYTES.batch };
        open.set(partition, batch);
        batches.push(batch);
      }
      batch.messages.push(message);
      batch.sizeBytes += sizeBytes;
      if (pacer.due) await pacer.rest();
    }
    return batches;
  }

  /** The copies get the present time: with their old one, a queue's time to live would drop them at once. */
  private async store(partition: number, views: readonly MessageView[]): Promise<void> {
    const { target, rate } = this.order;
    const messages = views.map(({ key, value, encoding, headers }) => ({ key, value, encoding, headers }));
    while (!this.isCancelled) {
      this.check();
      try {
        const { count, duplicates } = await this.publisher.publish(
          { name: target.name, partition, messages },
          rate,
        );
        this.progress.copied += count;
        this.progress.duplicates += duplicates;
        return;
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
        const { partition: from, offset } = views[0] as MessageView;
        if (error.code !== "RATE_LIMITED")
          throw new BrokerError(
            error.code,
            `It stopped at offset ${offset} of partition ${from}: ${error.message}`,
          );
        await sleep(error.retryAfterMs, undefined, { ref: false });
      }
    }
  }
}

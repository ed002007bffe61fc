import type { Admin, MessageFilter, MessagePage, MessageView, TopicView } from "../../../engine/admin/types";
import { BrokerError } from "../../../engine/common/errors";

export type ExportSource = Pick<Admin, "getTopic" | "readMessages">;

const PAGE_MESSAGES = 1000;

/** A partition's matching messages below `endOffset`. The engine reads each page while the last is encoded. */
async function* partitionPages(
  source: ExportSource,
  query: MessageFilter & { name: string },
  endOffset: number,
  signal: AbortSignal,
): AsyncGenerator<MessageView[]> {
  function readAhead(cursor?: string): Promise<MessagePage> {
    const page = source.readMessages({ ...query, limit: PAGE_MESSAGES, cursor });
    // A failure surfaces where the page is awaited, unless the download has ended by then.
    page.catch(() => {});
    return page;
  }

  let next: Promise<MessagePage> | undefined = readAhead();
  while (next) {
    const { items, nextCursor, scanned }: MessagePage = await next;
    signal.throwIfAborted();
    const reachedEnd = scanned.some((range) => range.endOffset >= endOffset);
    next = nextCursor === null || reachedEnd ? undefined : readAhead(nextCursor);
    const committed = items.filter((message) => message.offset < endOffset);
    if (committed.length > 0) yield committed;
  }
}

/** The matching messages that `topic` had committed when it was described, one partition after another. */
export async function* snapshotPages(
  source: ExportSource,
  topic: TopicView,
  filter: MessageFilter,
  signal: AbortSignal,
): AsyncGenerator<MessageView[]> {
  const { name } = topic;
  for (const { id, startOffset, highWatermark } of topic.partitions) {
    if ((filter.partition ?? id) !== id || Math.max(startOffset, filter.offset ?? 0) >= highWatermark)
      continue;
    yield* partitionPages(source, { ...filter, name, partition: id }, highWatermark, signal);
  }
  if ((await source.getTopic({ name })).createdAt !== topic.createdAt) {
    throw new BrokerError("TOPIC_NOT_FOUND", "The topic was deleted and made again during the export");
  }
}

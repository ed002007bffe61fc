import type { Admin, MessageFilter, MessagePage, MessageView } from "../../../engine/admin/types";
import { BrokerError } from "../../../engine/common/errors";

export type ExportSource = Pick<Admin, "readMessages">;

const PAGE_MESSAGES = 2000;

/**
 * Every matching message, oldest first. The first page is read here: it fixes the offsets at which the rest
 * ends, and fails while a status can still say why. Each later one is read while the one before is encoded.
 */
export async function openPages(
  source: ExportSource,
  query: MessageFilter & { name: string },
  signal: AbortSignal,
): Promise<AsyncGenerator<MessageView[]>> {
  async function read(cursor?: string): Promise<MessagePage> {
    const page = await source.readMessages({ ...query, limit: PAGE_MESSAGES, cursor });
    const [gap] = page.unreadable;
    if (!gap) return page;
    const place = `Offsets ${gap.startOffset} to ${gap.endOffset - 1} of partition ${gap.partition}`;
    throw new BrokerError(
      "CORRUPT_BATCH",
      `${place} cannot be read, so no export is complete: ${gap.reason}`,
    );
  }

  async function* pagesFrom(page: MessagePage): AsyncGenerator<MessageView[]> {
    while (page.nextCursor !== null) {
      signal.throwIfAborted();
      const next = read(page.nextCursor);
      // A failure surfaces where the page is awaited, unless the download has ended by then.
      next.catch(() => {});
      if (page.items.length > 0) yield page.items;
      page = await next;
    }
    if (page.items.length > 0) yield page.items;
  }

  return pagesFrom(await read());
}

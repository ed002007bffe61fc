import { BrokerError } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import type { Page, PageRequest } from "../types";

const MARK = ">";

/**
 * One page of items that come in no order, without sorting them all. `keyOf` gives each its place, in parts, or
 * leaves it out. The cursor is the last place of the page before.
 */
export async function pageOf<Item>(
  items: Iterable<Item>,
  { limit, cursor }: PageRequest,
  keyOf: (item: Item) => readonly string[] | false,
): Promise<Page<Item> & { total: number }> {
  if (cursor !== undefined && !cursor.startsWith(MARK))
    throw new BrokerError("INVALID_ARGUMENT", "cursor: not a nextCursor of this list");
  const after = cursor && Buffer.from(cursor.slice(1), "base64url").toString();
  const rows: { key: string; item: Item }[] = [];
  const keepFirst = (): string | undefined =>
    rows.sort((a, b) => (a.key < b.key ? -1 : 1)).splice(limit + 1)[0]?.key;
  const pacer = new Pacer();
  let total = 0;
  /** No key from here on can be on the page. */
  let bound: string | undefined;
  for (const item of items) {
    if (pacer.due) await pacer.rest();
    const parts = keyOf(item);
    if (!parts) continue;
    total++;
    const key = parts.join("\0");
    if ((after !== undefined && key <= after) || (bound !== undefined && key >= bound)) continue;
    if (rows.push({ key, item }) > 4 * limit + 1) bound = keepFirst();
  }
  keepFirst();
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    items: rows.slice(0, limit).map(({ item }) => item),
    nextCursor: last ? MARK + Buffer.from(last.key).toString("base64url") : null,
    total,
  };
}

export const matchesSearch = (name: string, search = ""): boolean =>
  name.toLowerCase().includes(search.toLowerCase());

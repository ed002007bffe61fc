import { BrokerError } from "../common/errors";
import { byText } from "../common/lists";
import { Pacer } from "../common/pacer";
import { Top } from "./top";
import type { Page, PageRequest } from "./types";

const MARK = ">";

export const badCursor = (): BrokerError =>
  new BrokerError("INVALID_ARGUMENT", "cursor: not a nextCursor of this list");

/** Of a cursor that is `count` whole numbers with dashes between them. */
export function numbersIn<Numbers extends readonly number[]>(
  cursor: string | undefined,
  count: Numbers["length"],
): Numbers | undefined {
  const parts = cursor?.split("-");
  if (parts && (parts.length !== count || parts.some((part) => !/^\d{1,15}$/.test(part)))) throw badCursor();
  return parts?.map(Number) as Numbers | undefined;
}

/**
 * One page of items that come in no order, without sorting them all. `keyOf` gives each its place, in parts, or
 * leaves it out. The cursor is the last place of the page before.
 */
export async function pageOf<Item>(
  items: Iterable<Item>,
  { limit, cursor }: PageRequest,
  keyOf: (item: Item) => readonly string[] | false,
): Promise<Page<Item> & { total: number }> {
  if (cursor !== undefined && !cursor.startsWith(MARK)) throw badCursor();
  const after = cursor && Buffer.from(cursor.slice(1), "base64url").toString();
  const first = new Top<{ key: string; item: Item }>(limit + 1, (a, b) => byText(a.key, b.key));
  const pacer = new Pacer();
  let total = 0;

  for (const item of items) {
    if (pacer.due) await pacer.rest();
    const parts = keyOf(item);
    if (!parts) continue;
    total++;
    const key = parts.join("\0");
    if (after === undefined || key > after) first.add({ key, item });
  }
  const rows = first.items();
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    items: rows.slice(0, limit).map(({ item }) => item),
    nextCursor: last ? MARK + Buffer.from(last.key).toString("base64url") : null,
    total,
  };
}

export const matchesSearch = (name: string, search = ""): boolean =>
  name.toLowerCase().includes(search.toLowerCase());

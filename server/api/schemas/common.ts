import { z } from "zod";
import { ENGINE_NAMES } from "../../../engine/storage/types";

export const MAX_PAGE_ITEMS = 1000;

export const engineName = z.enum(ENGINE_NAMES);
export const topicName = z.string().min(1).describe("The topic's name, URL-encoded in a path");
export const count = z.int().min(0);
export const time = z.int().min(0).describe("Epoch milliseconds");
export const dryRun = z.boolean().optional().describe("Report what would happen, and change nothing");
export const noInput = z.strictObject({}).optional();
export const topicRef = z.strictObject({ name: topicName });

export const pageRequest = {
  limit: z.int().min(1).max(MAX_PAGE_ITEMS).default(100),
  cursor: z.string().optional().describe("The `nextCursor` of the page before"),
};

export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

export const countedPageOf = <Item extends z.ZodType>(item: Item) => pageOf(item).extend({ total: count });

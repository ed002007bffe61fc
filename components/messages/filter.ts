import type { MessageFilter } from "@/engine/admin/types";
import type { ViewState } from "../data/view-state";

export const SEARCH_FIELDS = { contains: "Text", key: "Key", tag: "Tag", id: "Id" } as const;
export type SearchField = keyof typeof SEARCH_FIELDS;

export type Mode = "newest" | "oldest" | "live";

/** The URL parameters have the API's names. A tail takes no filter but the partition. */
export function readFilter(view: ViewState): { mode: Mode; filter: MessageFilter } {
  const partition = view.count("partition");
  const offset = view.count("offset");
  const from = view.count("from");
  const hasStart = offset !== undefined || from !== undefined;
  const mode = view.oneOf("order", ["newest", "oldest", "live"]) ?? (hasStart ? "oldest" : "newest");
  if (mode === "live") return { mode, filter: { partition } };
  const filter = {
    partition,
    offset,
    toOffset: view.count("toOffset"),
    from,
    to: view.count("to"),
    key: view.text("key"),
    tag: view.text("tag"),
    id: view.text("id"),
    contains: view.text("contains"),
  };
  return { mode, filter };
}

/** Whether anything but the partition narrows the list. */
export function isSearch({ partition: _, ...conditions }: MessageFilter): boolean {
  return Object.values(conditions).some((value) => value !== undefined);
}

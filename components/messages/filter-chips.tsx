import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { MessageFilter } from "@/engine/admin/types";
import { changeView } from "../data/view-state";
import { formatTimestamp } from "../format/time";
import { isSearch } from "./filter";

const LABELS = {
  contains: "Text contains",
  key: "Key is",
  tag: "Tag is",
  id: "Id is",
  offset: "From offset",
  toOffset: "To offset",
  from: "From",
  to: "To",
} as const;

export function FilterChips({ filter }: { filter: MessageFilter }): ReactNode {
  if (!isSearch(filter)) return null;
  return (
    <ul aria-label="Filters" className="-mt-1.5 flex flex-wrap gap-1.5 text-xs">
      {(Object.keys(LABELS) as (keyof typeof LABELS)[]).map((name) => {
        const value = filter[name];
        if (value === undefined) return null;
        return (
          <li
            key={name}
            className="flex h-6 max-w-full items-center gap-1.5 rounded-md border border-accent/25 bg-accent/8 pl-2"
          >
            <span className="shrink-0 text-muted">{LABELS[name]}</span>{" "}
            <span className="overflow-hidden text-ellipsis whitespace-pre font-mono">
              {name === "from" || name === "to" ? formatTimestamp(Number(value)) : value}
            </span>
            <button
              type="button"
              aria-label={`Remove the filter: ${LABELS[name]}`}
              className="h-full rounded-md px-1.5 text-muted hover:text-ink"
              onClick={() => changeView({ [name]: undefined })}
            >
              <X className="size-3" />
            </button>
          </li>
        );
      })}
    </ul>
  );
}

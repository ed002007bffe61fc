import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Page } from "@/engine/admin/types";
import type { QueryValues } from "../data/paths";
import { changeView, useViewState } from "../data/view-state";
import { countOf } from "../format/units";
import { Button } from "./button";

export const PAGE_SIZE = 50;

interface PagerProps {
  /** The URL parameter that holds the page's cursor. */
  parameter?: string;
  nextCursor: string | null;
  /** View state that belongs to the page being left. */
  resets?: QueryValues;
  children?: ReactNode;
}

/** Cursors only lead forward, so this remembers the way back. From a shared link, it leads to the first page. */
export function Pager({ parameter = "cursor", nextCursor, resets, children }: PagerProps): ReactNode {
  const cursor = useViewState().text(parameter);
  const [cursorBefore] = useState(() => new Map<string, string | undefined>());

  function goForward(next: string): void {
    if (next === cursor) return;
    cursorBefore.set(next, cursor);
    changeView({ ...resets, [parameter]: next });
  }

  if (!cursor && !nextCursor && !children) return null;
  return (
    <footer className="flex min-h-11 items-center gap-2 border-t px-4 text-muted text-xs">
      <span className="flex-1">{children}</span>
      {(cursor || nextCursor) && (
        <>
          <Button
            size="small"
            disabled={!cursor}
            onClick={() => cursor && changeView({ ...resets, [parameter]: cursorBefore.get(cursor) })}
          >
            <ChevronLeft />
            {cursor && !cursorBefore.has(cursor) ? "First" : "Previous"}
          </Button>
          <Button size="small" disabled={!nextCursor} onClick={() => nextCursor && goForward(nextCursor)}>
            Next
            <ChevronRight />
          </Button>
        </>
      )}
    </footer>
  );
}

/** One page of a list that is all in hand, with the position of its first item as the cursor. */
export function pageFrom<Item>(all: readonly Item[], start: number, size: number): Page<Item> {
  const first = start < all.length ? start : 0;
  return {
    items: all.slice(first, first + size),
    nextCursor: first + size < all.length ? String(first + size) : null,
  };
}

/** Such as "50 of 120 topics". */
export const describePage = (
  { items, total }: { items: readonly unknown[]; total: number },
  noun: string,
): string => `${items.length < total ? `${items.length} of ` : ""}${countOf(total, noun)}`;

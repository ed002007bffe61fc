import { keepPreviousData } from "@tanstack/react-query";
import type { ComponentProps, ReactNode } from "react";
import type { Page } from "@/engine/admin/types";
import { POLL_MS } from "../data/trpc";
import { countOf } from "../format/units";
import { type Column, DataTable } from "../ui/data-table";
import { Pager } from "../ui/pager";
import type { Bulk } from "../ui/selection";
import { Loaded } from "../ui/states";

export const PAGE_SIZE = 50;
export const POLLED = { refetchInterval: POLL_MS, placeholderData: keepPreviousData };

interface PagedTableProps<Row> {
  label: string;
  noun: string;
  query: ComponentProps<typeof Loaded<Page<Row> & { total: number }>>["query"];
  columns: readonly Column<Row>[];
  /** The URL parameter that holds the cursor. */
  parameter?: string;
  empty?: ReactNode;
  bulk?: Bulk<Row>;
}

export function PagedTable<Row extends { id: string } | { name: string }>(
  props: PagedTableProps<Row>,
): ReactNode {
  const { label, noun, query, columns, parameter = "cursor", empty, bulk } = props;
  return (
    <Loaded query={query}>
      {({ items, total, nextCursor }) =>
        total === 0 ? (
          empty
        ) : (
          <>
            <DataTable
              label={label}
              columns={columns}
              rows={items}
              bulk={bulk}
              rowId={(row) => ("id" in row ? row.id : row.name)}
            />
            <Pager parameter={parameter} nextCursor={nextCursor}>
              {items.length < total && `${items.length} of `}
              {countOf(total, noun)}
            </Pager>
          </>
        )
      }
    </Loaded>
  );
}

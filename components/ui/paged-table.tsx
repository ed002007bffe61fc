import type { ReactNode } from "react";
import type { Page } from "@/engine/admin/types";
import { type Column, DataTable } from "./data-table";
import { describePage, Pager } from "./pager";
import type { Bulk } from "./selection";
import { Loaded, type Query } from "./states";

interface PagedTableProps<Row> {
  label: string;
  noun: string;
  query: Query<Page<Row> & { total: number }>;
  columns: readonly Column<Row>[];
  /** The URL parameter that holds the cursor. */
  parameter?: string;
  empty?: ReactNode;
  bulk?: Bulk<Row>;
}

export function PagedTable<Row extends { id: string } | { name: string }>(
  props: PagedTableProps<Row>,
): ReactNode {
  const { label, noun, query, columns, parameter, empty, bulk } = props;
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
              {describePage({ items, total }, noun)}
            </Pager>
          </>
        )
      }
    </Loaded>
  );
}

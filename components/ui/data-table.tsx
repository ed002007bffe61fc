import { type RowData, tableFeatures, useTable } from "@tanstack/react-table";
import { type ReactNode, useMemo } from "react";
import { twMerge } from "tailwind-merge";
import { type Bulk, useSelection } from "./selection";

export interface Column<Row> {
  readonly header: string;
  /** For the header and the cells: width, alignment, and the screen sizes that hide it. */
  readonly className?: string;
  readonly headerHidden?: boolean;
  cell(row: Row): ReactNode;
}

interface DataTableProps<Row> {
  label: string;
  /** Define them once, outside the component: new columns remount every cell. */
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  rowId(row: Row): string | number;
  selectedId?: string | number;
  /** Gives each row a box, for a role that may operate. */
  bulk?: Bulk<Row>;
}

/** For a row's one link: it takes clicks anywhere on the row. */
export const ROW_LINK =
  "rounded-xs font-medium text-accent underline-offset-2 hover:underline after:absolute after:inset-0";

/** Names often differ only at the end, and a phone shows no tooltip. */
const NAME_CELL = "max-sm:wrap-anywhere max-sm:whitespace-normal";

const features = tableFeatures({});

/** The layout is fixed, so no column moves when its figures tick. Paging and order are the server's. */
export function DataTable<Row extends RowData>(props: DataTableProps<Row>): ReactNode {
  const { label, columns, rows, rowId, selectedId, bulk } = props;
  const selection = useSelection(bulk, rows, rowId);
  const definitions = useMemo(
    () =>
      columns.map((column) => ({
        id: column.header,
        cell: ({ row }: { row: { original: Row } }) => column.cell(row.original),
      })),
    [columns],
  );
  const table = useTable({
    features,
    columns: definitions,
    data: rows,
    getRowId: (row) => String(rowId(row)),
  });

  return (
    <>
      <table aria-label={label} className="w-full table-fixed text-left">
        <thead className="border-y bg-canvas text-muted text-xs [section>table:first-child>&]:border-t-0">
          <tr>
            {selection && <td className="relative w-9">{selection.headBox}</td>}
            {columns.map(({ header, headerHidden, className }) => (
              <th
                key={header}
                className={twMerge("h-8 truncate px-2 font-medium first:pl-4 last:pr-4", className)}
              >
                <span className={headerHidden ? "sr-only" : undefined}>{header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody className="divide-y">
          {table.getRowModel().rows.map((row, at) => (
            <tr
              key={row.id}
              aria-current={row.id === String(selectedId) || undefined}
              className="relative hover:bg-sunken/60 has-checked:bg-accent/5 aria-current:bg-accent/8"
            >
              {selection && <td className="relative">{selection.boxOf(at)}</td>}
              {row.getAllCells().map((cell, index) => (
                <td
                  key={cell.id}
                  className={twMerge(
                    "h-10 truncate px-2 first:pl-4 last:pr-4",
                    index === 0 && NAME_CELL,
                    columns[index]?.className,
                  )}
                >
                  <table.FlexRender cell={cell} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {selection?.bar}
    </>
  );
}

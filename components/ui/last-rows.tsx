import type { ReactNode } from "react";
import { formatCount } from "../format/units";

/** One message can have a hundred thousand headers, and a row for each would stall the page. */
const MAX_ROWS = 100;

interface LastRowsProps<Row> {
  rows: readonly Row[];
  children(row: Row, position: number): ReactNode;
}

/** The last ones, so that a row that is added can be seen. */
export function LastRows<Row>({ rows, children }: LastRowsProps<Row>): ReactNode {
  const hidden = Math.max(0, rows.length - MAX_ROWS);
  return (
    <>
      {hidden > 0 && (
        <p className="text-muted text-xs">
          The first {formatCount(hidden)} are not shown, and stay as they are.
        </p>
      )}
      {rows.slice(hidden).map((row, at) => children(row, hidden + at))}
    </>
  );
}

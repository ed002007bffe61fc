import type { LucideIcon } from "lucide-react";
import { type ComponentType, type ReactNode, useState } from "react";
import { useCan } from "../account/account";
import { formatCount } from "../format/units";
import { Button } from "./button";

export interface BulkProps<Row> {
  rows: readonly Row[];
  nameOf(row: Row): string;
  /** Every call has succeeded. */
  onDone(): void;
  onClose(): void;
}

/** What can be done to several rows of a list at once. */
export interface Bulk<Row> {
  nameOf(row: Row): string;
  /** Each opens a `BulkDialog`. */
  readonly actions: readonly { label: string; Icon: LucideIcon; Dialog: ComponentType<BulkProps<Row>> }[];
}

interface BoxProps {
  label: string;
  checked: boolean;
  partly?: boolean;
  onChange(checked: boolean, withShift: boolean): void;
}

/** It fills its cell, and lies over the row's link. */
function Box({ label, checked, partly = false, onChange }: BoxProps): ReactNode {
  return (
    <label className="absolute inset-0 z-10 flex cursor-pointer items-center pl-4">
      <input
        type="checkbox"
        aria-label={label}
        className="size-3.5 cursor-pointer accent-accent"
        ref={(input) => {
          if (input) input.indeterminate = partly;
        }}
        checked={checked}
        onChange={({ target, nativeEvent }) => onChange(target.checked, (nativeEvent as MouseEvent).shiftKey)}
      />
    </label>
  );
}

interface Selection {
  readonly headBox: ReactNode;
  boxOf(index: number): ReactNode;
  /** The actions, and the dialog of the one that was chosen. */
  readonly bar: ReactNode;
}

/** Undefined where there is nothing to offer. Only rows on show count, so no action meets one that is out of sight. */
export function useSelection<Row>(
  bulk: Bulk<Row> | undefined,
  rows: readonly Row[],
  rowId: (row: Row) => string | number,
): Selection | undefined {
  const mayOperate = useCan("operate");
  const [ids, setIds] = useState<ReadonlySet<string | number>>(new Set());
  const [lastClicked, setLastClicked] = useState<string | number>();
  // The rows as they were when the action was chosen, since the list goes on refreshing.
  const [asked, setAsked] = useState<{ Dialog: ComponentType<BulkProps<Row>>; rows: Row[] }>();
  const chosen = rows.filter((row) => ids.has(rowId(row)));
  // One that comes back under the same name is not the one that was chosen.
  if (chosen.length < ids.size) setIds(new Set(chosen.map(rowId)));
  if (!bulk || !mayOperate) return undefined;

  function mark(some: readonly Row[], checked: boolean): void {
    const next = new Set(ids);
    for (const row of some) next[checked ? "add" : "delete"](rowId(row));
    setIds(next);
  }

  function markUpTo(index: number, checked: boolean, withShift: boolean): void {
    const last = withShift ? rows.findIndex((row) => rowId(row) === lastClicked) : -1;
    const from = last < 0 ? index : last;
    mark(rows.slice(Math.min(from, index), Math.max(from, index) + 1), checked);
    setLastClicked(rowId(rows[index] as Row));
  }

  const isAll = chosen.length === rows.length;
  return {
    headBox: (
      <Box
        label="Select this page"
        checked={isAll}
        partly={!isAll && chosen.length > 0}
        onChange={(checked) => mark(rows, checked)}
      />
    ),
    boxOf: (index) => (
      <Box
        label={`Select ${bulk.nameOf(rows[index] as Row)}`}
        checked={ids.has(rowId(rows[index] as Row))}
        onChange={(checked, withShift) => markUpTo(index, checked, withShift)}
      />
    ),
    bar: (
      <>
        {chosen.length > 0 && (
          <section
            aria-label="Selection"
            className="fixed inset-x-3 bottom-4 z-30 mx-auto flex w-fit flex-wrap items-center justify-center gap-2 rounded-xl border border-line-strong bg-surface py-2 pr-2 pl-4 shadow-xl lg:left-51"
          >
            <span role="status" className="mr-2 font-medium">
              {formatCount(chosen.length)} selected
            </span>
            {bulk.actions.map(({ label, Icon, Dialog }) => (
              <Button key={label} onClick={() => setAsked({ Dialog, rows: chosen })}>
                <Icon />
                {label}…
              </Button>
            ))}
            <Button tone="quiet" onClick={() => mark(rows, false)}>
              Clear
            </Button>
          </section>
        )}
        {asked && (
          <asked.Dialog
            rows={asked.rows}
            nameOf={bulk.nameOf}
            onDone={() => {
              setAsked(undefined);
              mark(rows, false);
            }}
            onClose={() => setAsked(undefined)}
          />
        )}
      </>
    ),
  };
}

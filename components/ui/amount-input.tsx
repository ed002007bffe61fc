import { type ReactNode, useState } from "react";
import { largestExactUnit, type Units } from "../format/units";
import { Input, Select } from "./field";

interface AmountInputProps {
  /** Names the unit list for a screen reader. */
  label: string;
  initial: number;
  units: Units;
  /** A value with a meaning of its own, such as -1 for unlimited. */
  special?: { readonly label: string; readonly value: number };
  /** In the smallest unit; NaN while the text is no number. */
  onChange(amount: number): void;
}

export function AmountInput({ label, initial, units, special, onChange }: AmountInputProps): ReactNode {
  const [entry, setEntry] = useState(() => {
    if (initial === special?.value) return { text: "1", unit: special.label };
    const unit = largestExactUnit(initial, units);
    return { text: Number.isNaN(initial) ? "" : String(initial / unit.size), unit: unit.label };
  });
  const isSpecial = entry.unit === special?.label;

  function change(next: typeof entry): void {
    setEntry(next);
    const size = units.find((unit) => unit.label === next.unit)?.size;
    if (size === undefined && special) onChange(special.value);
    // A negative amount is no amount: typed in the smallest unit, it could pass for the special value.
    else
      onChange(
        size && next.text !== "" && Number(next.text) >= 0
          ? Math.round(Number(next.text) * size)
          : Number.NaN,
      );
  }

  return (
    <div className="flex gap-2">
      <Input
        type="number"
        min={0}
        step="any"
        required
        disabled={isSpecial}
        value={isSpecial ? "" : entry.text}
        onChange={(event) => change({ ...entry, text: event.target.value })}
      />
      <Select
        id={undefined}
        aria-label={`${label} unit`}
        className="w-28 shrink-0"
        value={entry.unit}
        options={[...units, ...(special ? [special] : [])].map((unit) => [unit.label, unit.label])}
        onChange={(unit) => change({ ...entry, unit })}
      />
    </div>
  );
}

import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Fields } from "@/engine/admin/types";
import { Button } from "../ui/button";
import { Input } from "../ui/field";
import { LastRows } from "../ui/last-rows";

export type FieldRows = readonly { name: string; value: string }[];

/** JSON keeps its type, and anything else is text. So is a number that would be rounded, as in the API's answers. */
function valueOfText(text: string): unknown {
  try {
    return JSON.parse(text, (_name, value) => {
      if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError(text);
      return value;
    });
  } catch {
    return text;
  }
}

export const fieldsOf = (rows: FieldRows): Fields =>
  Object.fromEntries(
    rows.filter(({ name }) => name !== "").map(({ name, value }) => [name, valueOfText(value)]),
  );

/** As it would be typed here. */
export const textOfValue = (value: unknown): string =>
  typeof value === "string" && value !== "" && valueOfText(value) === value ? value : JSON.stringify(value);

export const textOfFields = (fields: Fields): string =>
  Object.entries(fields)
    .map(([name, value]) => `${name}: ${textOfValue(value)}`)
    .join(", ");

interface FieldEditorProps {
  noun: "Header" | "Argument";
  rows: FieldRows;
  onChange(rows: FieldRows): void;
}

export function FieldEditor({ noun, rows, onChange }: FieldEditorProps): ReactNode {
  return (
    <fieldset className="flex min-w-0 flex-col gap-2">
      <legend className="mb-1 font-medium">{noun}s</legend>
      <LastRows rows={rows}>
        {(row, at) => (
          <div key={at} className="flex items-center gap-2 font-mono text-xs">
            {(["name", "value"] as const).map((part) => (
              <Input
                key={part}
                aria-label={`${noun} ${at + 1} ${part}`}
                placeholder={part}
                value={row[part]}
                onChange={(event) => onChange(rows.with(at, { ...row, [part]: event.target.value }))}
              />
            ))}
            <Button
              tone="quiet"
              size="icon"
              aria-label={`Remove ${noun.toLowerCase()} ${at + 1}`}
              onClick={() => onChange(rows.toSpliced(at, 1))}
            >
              <X />
            </Button>
          </div>
        )}
      </LastRows>
      <div className="flex flex-wrap items-center gap-2">
        <Button size="small" onClick={() => onChange([...rows, { name: "", value: "" }])}>
          <Plus />
          Add {noun.toLowerCase()}
        </Button>
        {rows.length > 0 && <p className="text-muted text-xs">7 is a number, and "7" is text.</p>}
      </div>
    </fieldset>
  );
}

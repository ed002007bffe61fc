import { CalendarRange } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { MessageFilter } from "@/engine/admin/types";
import { changeView } from "../data/view-state";
import { toDateTimeInput } from "../format/time";
import { Button } from "../ui/button";
import { Field, Input } from "../ui/field";
import { changeList } from "../ui/list-search";
import { Popover } from "../ui/popover";

const OFFSET_FIELDS = [
  ["offset", "From offset"],
  ["toOffset", "To offset"],
] as const;
const RECENT = { "5 minutes": 300_000, "1 hour": 3_600_000, "24 hours": 86_400_000 };
/** The form works in seconds, and a range that ends at a second includes all of it. */
const REST_OF_SECOND_MS = 999;

function TimeField({
  label,
  name,
  timeMs,
}: {
  label: string;
  name: string;
  timeMs: number | undefined;
}): ReactNode {
  return (
    <Field label={label}>
      <Input
        type="datetime-local"
        name={name}
        step={1}
        min="1970-01-02T00:00"
        defaultValue={timeMs === undefined ? "" : toDateTimeInput(timeMs)}
      />
    </Field>
  );
}

type Range = Pick<MessageFilter, "offset" | "toOffset" | "from" | "to">;

interface RangeFilterProps {
  filter: Range;
  disabled?: boolean;
  /** For a paged list, which has no offsets. */
  timesOnly?: boolean;
}

export function RangeFilter({ filter, disabled, timesOnly }: RangeFilterProps): ReactNode {
  const [open, setOpen] = useState(false);

  function apply(range: Range): void {
    setOpen(false);
    (timesOnly ? changeList : changeView)({ ...range });
  }

  function submit(form: FormData): void {
    const read = (name: string, parse: (text: string) => number): number | undefined =>
      form.get(name) ? parse(String(form.get(name))) : undefined;
    apply({
      offset: read("offset", Number),
      toOffset: read("toOffset", Number),
      from: read("from", Date.parse),
      to: read("to", (text) => Date.parse(text) + REST_OF_SECOND_MS),
    });
  }

  return (
    <Popover
      open={open}
      onOpenChange={setOpen}
      trigger={
        <Button disabled={disabled}>
          <CalendarRange />
          Range
        </Button>
      }
    >
      <form action={submit} className="flex flex-col gap-3">
        {!timesOnly && (
          <div className="grid grid-cols-2 gap-3">
            {OFFSET_FIELDS.map(([name, label]) => (
              <Field key={name} label={label} hint="In each partition.">
                <Input
                  type="number"
                  name={name}
                  min={0}
                  max={Number.MAX_SAFE_INTEGER}
                  defaultValue={filter[name]}
                />
              </Field>
            ))}
          </div>
        )}
        <TimeField label="From time" name="from" timeMs={filter.from} />
        <TimeField label="To time" name="to" timeMs={filter.to} />
        <div className="flex items-center gap-1.5 text-muted text-xs">
          Last
          {Object.entries(RECENT).map(([label, spanMs]) => (
            <Button
              key={label}
              size="small"
              onClick={() => apply({ from: Date.now() - spanMs, to: undefined })}
            >
              {label}
            </Button>
          ))}
        </div>
        <Button type="submit" tone="primary">
          Apply
        </Button>
      </form>
    </Popover>
  );
}

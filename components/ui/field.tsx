import { ChevronDown, ChevronRight } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useId } from "react";
import { twMerge } from "tailwind-merge";

const CONTROL =
  "w-full min-w-0 rounded-md border border-line-strong bg-surface px-2.5 placeholder:text-muted focus-visible:-outline-offset-1 disabled:opacity-50";

/** Ties a control to the label and hint of the `Field` around it. */
const FieldContext = createContext<{ id?: string; "aria-describedby"?: string }>({});

interface FieldProps {
  label: string;
  hint?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Field({ label, hint, className, children }: FieldProps): ReactNode {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className={twMerge("flex min-w-0 flex-col gap-1", className)}>
      <label htmlFor={id} className="font-medium">
        {label}
      </label>
      <FieldContext value={{ id, "aria-describedby": hintId }}>{children}</FieldContext>
      {hint && (
        <p id={hintId} className="text-muted text-xs">
          {hint}
        </p>
      )}
    </div>
  );
}

export function Input({ className, ...props }: ComponentProps<"input">): ReactNode {
  return (
    <input
      autoComplete="off"
      autoCapitalize="off"
      spellCheck={false}
      className={twMerge(CONTROL, "h-8", className)}
      {...use(FieldContext)}
      {...props}
    />
  );
}

export function FileInput(props: ComponentProps<"input">): ReactNode {
  return (
    <Input
      type="file"
      className="cursor-pointer pl-0 file:mr-3 file:h-full file:cursor-pointer file:border-line file:border-r file:bg-sunken file:px-3 file:font-medium"
      {...props}
    />
  );
}

export function TextArea({ className, ...props }: ComponentProps<"textarea">): ReactNode {
  return (
    <textarea
      spellCheck={false}
      className={twMerge(CONTROL, "py-2 font-mono text-xs", className)}
      {...use(FieldContext)}
      {...props}
    />
  );
}

interface SelectProps<Value extends string> extends Omit<ComponentProps<"select">, "value" | "onChange"> {
  value: Value;
  options: readonly (readonly [value: Value, label: string])[];
  onChange(value: NoInfer<Value>): void;
}

/** The browser's own list, which already works by keyboard and on a phone. */
export function Select<Value extends string>({
  options,
  onChange,
  className,
  ...props
}: SelectProps<Value>): ReactNode {
  return (
    <span className={twMerge("relative inline-flex", className)}>
      <select
        className={twMerge(CONTROL, "h-8 appearance-none pr-7")}
        onChange={(event) => onChange(event.target.value as Value)}
        {...use(FieldContext)}
        {...props}
      >
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown className="pointer-events-none absolute top-2.25 right-2 size-3.5 text-muted" />
    </span>
  );
}

/** Folds away what most people need not read. */
export function Fold({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <details className="group/fold">
      <summary className="flex w-fit list-none items-center gap-1 rounded-sm font-medium text-muted hover:text-ink">
        <ChevronRight className="size-3.5 transition-transform group-open/fold:rotate-90" />
        {title}
      </summary>
      <div className="pt-3">{children}</div>
    </details>
  );
}

export const optionsOf = <Value extends string>(labels: Readonly<Record<Value, string>>): [Value, string][] =>
  Object.entries(labels) as [Value, string][];

export function Checkbox({ children, ...props }: ComponentProps<"input">): ReactNode {
  return (
    <label className="flex items-start gap-2">
      <input type="checkbox" className="mt-0.5 size-4 shrink-0 accent-accent" {...props} />
      {children}
    </label>
  );
}

/** For a text field of a draft. */
export function textOf<Draft>(draft: Draft, setDraft: (draft: Draft) => void, name: keyof Draft) {
  return {
    value: String(draft[name]),
    onChange: (event: { target: { value: string } }) => setDraft({ ...draft, [name]: event.target.value }),
  };
}

/** How many messages a job may take. Empty stands for all. */
export function LimitField({ value, onChange }: { value: string; onChange(text: string): void }): ReactNode {
  return (
    <Field label="At most" hint="Try a few first.">
      <Input
        type="number"
        min={1}
        placeholder="All"
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}

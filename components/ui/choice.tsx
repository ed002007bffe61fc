import { RadioGroup, Tabs as TabsPrimitive } from "radix-ui";
import type { ReactNode } from "react";

interface ChoiceProps<Value extends string> {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, label: ReactNode])[];
  onChange(value: NoInfer<Value>): void;
}

function Radios<Value extends string>(
  props: ChoiceProps<Value> & { groupStyle: string; itemStyle: string },
): ReactNode {
  const { label, value, options, onChange, groupStyle, itemStyle } = props;
  return (
    <RadioGroup.Root
      aria-label={label}
      value={value}
      onValueChange={(next) => onChange(next as Value)}
      className={groupStyle}
    >
      {options.map(([option, text]) => (
        <RadioGroup.Item key={option} value={option} className={itemStyle}>
          {text}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}

/** A few short options side by side, one of which is always on. */
export function Segmented<Value extends string>(props: ChoiceProps<Value>): ReactNode {
  return (
    <Radios
      {...props}
      groupStyle="inline-flex min-h-8 w-fit max-w-full shrink-0 flex-wrap rounded-md border bg-sunken p-0.5"
      itemStyle="flex h-6.5 items-center gap-1.5 whitespace-nowrap rounded-sm px-2.5 font-medium text-muted text-xs hover:text-ink aria-checked:bg-surface aria-checked:text-ink aria-checked:shadow-xs dark:aria-checked:bg-line-strong"
    />
  );
}

/** Options that each need a line of explanation. */
export function ChoiceCards<Value extends string>(props: ChoiceProps<Value>): ReactNode {
  return (
    <div className="@container">
      <Radios
        {...props}
        groupStyle="grid @3xl:grid-cols-4 @xs:grid-cols-2 gap-2"
        itemStyle="flex flex-col items-start gap-0.5 rounded-lg border border-line-strong px-3 py-2 text-left hover:bg-sunken aria-checked:border-accent aria-checked:bg-accent/5 aria-checked:ring-1 aria-checked:ring-accent"
      />
    </div>
  );
}

/** `children` is the content of the chosen tab. */
export function Tabs<Value extends string>(props: ChoiceProps<Value> & { children: ReactNode }): ReactNode {
  const { label, value, options, onChange, children } = props;
  return (
    <TabsPrimitive.Root value={value} onValueChange={(next) => onChange(next as Value)}>
      <TabsPrimitive.List
        aria-label={label}
        className="flex overflow-x-auto shadow-[inset_0_-1px_var(--line)] sm:gap-2"
      >
        {options.map(([option, text]) => (
          <TabsPrimitive.Trigger
            key={option}
            value={option}
            className="h-9 whitespace-nowrap border-transparent border-b-2 px-2 font-medium text-muted -outline-offset-2 hover:text-ink aria-selected:border-accent aria-selected:text-ink sm:px-2.5"
          >
            {text}
          </TabsPrimitive.Trigger>
        ))}
      </TabsPrimitive.List>
      <TabsPrimitive.Content value={value} tabIndex={-1} className="flex flex-col gap-4 pt-4 outline-none">
        {children}
      </TabsPrimitive.Content>
    </TabsPrimitive.Root>
  );
}

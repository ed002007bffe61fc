/** Compares entries, and leaves their defaults out or fills them in. */
import { DEFAULT_VHOST } from "../../access/types";
import { isObject } from "../../common/json";
import { byText } from "../../common/lists";
import type { FieldChange } from "./types";

/** The same for equal values, whatever the order of their fields. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => byText(a, b))) : part,
  );
}

const isSame = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === "object" && canonical(a) === canonical(b));

export function withoutDefaults<Entry extends object>(entry: Entry, defaults: Partial<Entry>): Entry {
  const differs = ([name, value]: [string, unknown]): boolean =>
    value !== undefined && !isSame(value, defaults[name as keyof Entry]);
  return Object.fromEntries(Object.entries(entry).filter(differs)) as Entry;
}

export function withDefaults<Entry extends object, Defaults extends Partial<Entry>>(
  entry: Entry,
  defaults: Defaults,
): Entry & Defaults {
  return { ...defaults, ...withoutDefaults(entry, {}) };
}

export function changesOf<Entry extends object>(changed: Entry, before: Entry): FieldChange[] {
  return Object.entries(changed).map(([name, value]) => ({
    name,
    from: canonical(before[name as keyof Entry]) ?? null,
    to: canonical(value),
  }));
}

export const keyOf = ({ vhost = DEFAULT_VHOST, name }: { vhost?: string; name: string }): string =>
  `${vhost}\0${name}`;

import type { QueryValues } from "../data/paths";

/** The storage tab's URL parameters, from the outside in. Each means something only under those before it. */
const LEVELS = ["partition", "at", "segments", "segment", "index", "entries", "batch"] as const;

/** The view change that goes to one level, and forgets all that lay inside the place it leaves. */
export function goTo(level: (typeof LEVELS)[number], value: string | number | undefined): QueryValues {
  const inner = LEVELS.slice(LEVELS.indexOf(level) + 1);
  return { ...Object.fromEntries(inner.map((name) => [name, undefined])), [level]: value };
}

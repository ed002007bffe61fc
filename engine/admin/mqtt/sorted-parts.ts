/** One list in key order out of several, each of which has given one page. */
import { addToGroup } from "../../common/groups";
import { byText } from "../../common/lists";

export interface Part<Value> {
  readonly entries: readonly (readonly [key: string, value: Value])[];
  /** It has given all that it has below this key. Undefined if that is everything. */
  readonly next: string | undefined;
}

/** The first `limit` keys of which every part has been heard, each with what the parts have for it. */
export function mergeParts<Value>(parts: readonly Part<Value>[], limit: number): Part<Value[]> {
  const [frontier] = parts.flatMap(({ next }) => next ?? []).sort();
  const byKey = new Map<string, Value[]>();
  for (const [key, value] of parts.flatMap(({ entries }) => entries))
    if (frontier === undefined || key < frontier) addToGroup(byKey, key, value);
  const entries = [...byKey].sort(([a], [b]) => byText(a, b));
  return { entries: entries.slice(0, limit), next: entries[limit]?.[0] ?? frontier };
}

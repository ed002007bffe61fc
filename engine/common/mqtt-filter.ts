/** MQTT topic filters: levels between slashes, where `+` stands for one level and a last `#` for any number. */

const MAX_FILTER_LEVELS = 200;

const SLASH = 0x2f;
const PLUS = 0x2b;
const HASH = 0x23;

export const hasWildcard = (text: string): boolean => text.includes("+") || text.includes("#");
export const startsWithWildcard = (filter: string): boolean => filter[0] === "+" || filter[0] === "#";

/** Where the level that starts at `start` ends. */
export function levelEnd(text: string, start: number): number {
  const slash = text.indexOf("/", start);
  return slash < 0 ? text.length : slash;
}

/** Why it is no filter, in words that follow "The filter", or undefined if it is one. */
export function filterProblem(filter: string): string | undefined {
  if (filter === "") return "is empty";
  if (filter.includes("\0")) return "holds a null character";
  const levels = filter.split("/", MAX_FILTER_LEVELS + 1);
  if (levels.length > MAX_FILTER_LEVELS) return `has more than ${MAX_FILTER_LEVELS} levels`;
  if (levels.some((level) => level.length > 1 && hasWildcard(level)))
    return "has a wildcard that is not a whole level";
  return levels.slice(0, -1).includes("#") ? "has a # that is not its last level" : undefined;
}

/** `a/#` matches `a` too. A filter that starts with a wildcard matches no name that starts with `$`. */
export function filterMatches(filter: string, name: string): boolean {
  if (name[0] === "$" && startsWithWildcard(filter)) return false;
  let at = 0;
  for (let index = 0; index < filter.length; index++) {
    const code = filter.charCodeAt(index);
    if (code === HASH) return true;
    if (code === PLUS) at = levelEnd(name, at);
    else if (at === name.length) return code === SLASH && filter.charCodeAt(index + 1) === HASH;
    else if (code !== name.charCodeAt(at++)) return false;
  }
  return at === name.length;
}

/** Whether some name matches both. */
export function filtersOverlap(one: string, other: string): boolean {
  if ((one[0] === "$" && startsWithWildcard(other)) || (other[0] === "$" && startsWithWildcard(one)))
    return false;
  const [left, right] = [one.split("/"), other.split("/")];
  for (let depth = 0; depth < Math.max(left.length, right.length); depth++) {
    const [a, b] = [left[depth], right[depth]];
    if (a === "#" || b === "#") return true;
    if (a === undefined || b === undefined || (a !== b && a !== "+" && b !== "+")) return false;
  }
  return true;
}

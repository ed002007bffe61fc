/** Parts of sentences. */

export const MAX_NAMED = 5;

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const list = new Intl.ListFormat("en-GB");

export const nodesNamed = (ids: readonly number[]): string =>
  `node${ids.length === 1 ? "" : "s"} ${list.format(ids.map(String))}`;

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The first few of the names, which may repeat. */
export function namesListed(names: Iterable<string>): string {
  const shown = new Set<string>();
  for (const name of names) {
    if (shown.size === MAX_NAMED && !shown.has(name)) return list.format([...shown, "others"]);
    shown.add(name);
  }
  return list.format(shown);
}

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

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function formatBytes(bytes: number): string {
  const unit = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${UNITS[unit]}`;
}

const TIME_UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** In the largest unit of which there are at least two. */
export function formatSeconds(seconds: number): string {
  const [unit, size] = TIME_UNITS.find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return counted(Math.max(1, Math.floor(seconds / size)), unit);
}

export const quoted = (name: string): string => JSON.stringify(name);

/** For a list of `condition && sentence`. */
export const thoseThatApply = (sentences: readonly (string | false)[]): string[] =>
  sentences.filter((sentence) => sentence !== false);

/** What must hold of one partition, whatever happened to the cluster. */

/** The producer writes 0, 1, 2 and so on. */
export type Entry = readonly [offset: number, value: number];

export interface History {
  /** In the order of the answers, which after a retry need not be that of the writes. Each has had its answer. */
  acked: Entry[];
  /** Writes that the client gave up on. */
  failures: string[];
  /** What the consumer that followed all along was given, and each time that it lost its place. */
  followed: Entry[];
  resets: string[];
  /** By reader, the whole partition as it is now. */
  copies: Record<string, Entry[]>;
  /** Acknowledged records below this offset may be gone, as after a loss of all memory. */
  keptFrom: number;
}

const show = ([offset, value]: Entry): string => `${value} at offset ${offset}`;

function firstDisorder(entries: readonly Entry[], column: 0 | 1): string | undefined {
  const at = entries.findIndex((entry, index) => index > 0 && entry[column] <= entries[index - 1][column]);
  return at < 0 ? undefined : `${show(entries[at])} after ${show(entries[at - 1])}`;
}

/** The first of each kind, for each reader. */
export function violationsOf({ acked, failures, followed, resets, copies, keptFrom }: History): string[] {
  const violations = failures.slice(0, 1).map((error) => `a write failed: ${error}`);
  if (keptFrom === 0 && resets.length > 0) violations.push(`the consumer lost its place: ${resets[0]}`);

  const valueAt = new Map<number, number>();
  for (const [reader, entries] of Object.entries({
    "the producer": acked.toSorted((a, b) => a[1] - b[1]),
    "the consumer": followed,
    ...copies,
  })) {
    const conflict = entries.find(([offset, value]) => (valueAt.get(offset) ?? value) !== value);
    if (conflict)
      violations.push(`${reader} has ${show(conflict)}, where another has ${valueAt.get(conflict[0])}`);
    for (const [offset, value] of entries) if (!valueAt.has(offset)) valueAt.set(offset, value);

    const kept = entries.filter(([offset]) => offset >= keptFrom);
    const disorder = firstDisorder(entries, 0) ?? firstDisorder(kept, 1);
    if (disorder) violations.push(`${reader} has ${disorder}`);

    const offsets = new Set(entries.map(([offset]) => offset));
    const lost = acked.filter(([offset]) => offset >= keptFrom && !offsets.has(offset));
    if (lost.length > 0) violations.push(`${reader} lacks ${lost.length} records, first ${show(lost[0])}`);
  }

  const [first, ...others] = Object.entries(copies);
  for (const [reader, entries] of others) {
    if (entries.join() !== first[1].join()) violations.push(`${reader} differs from ${first[0]}`);
  }
  return violations;
}

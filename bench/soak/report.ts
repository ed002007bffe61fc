import type { Ledger } from "./ledger";
import type { Finding } from "./usage";

/** One row for each kind of stream, which is its name up to the first slash. */
export function printTraffic({ streams }: Ledger): void {
  const rows: Record<string, Record<string, number>> = {};
  for (const { name, counts, longestAckGapMs } of streams.values()) {
    const kind = name.split("/")[0] as string;
    const row = rows[kind] ?? {};
    for (const [column, count] of Object.entries(counts)) row[column] = (row[column] ?? 0) + count;
    row["longest wait, s"] = Math.max(row["longest wait, s"] ?? 0, Math.round(longestAckGapMs / 1_000));
    rows[kind] = row;
  }
  console.table(rows);
}

export function printUsage(findings: readonly Finding[]): void {
  const rows = findings.map(({ name, before, after, peak }) => [
    name,
    { "floor, second third": before, "floor, last third": after, peak },
  ]);
  console.table(Object.fromEntries(rows));
}

export const listOf = (counts: ReadonlyMap<string, number>): string =>
  [...counts].map(([name, count]) => `${name}: ${count}`).join(", ") || "none";

import { onTestFinished } from "vitest";
import type { Cluster } from "../../../cluster/types";
import { silentLogger } from "../../../common/logger";
import { SharedTable } from "../../shared-table";
import type { SharedTableHost } from "../protocol";

export const TABLE_NAME = "things";

export interface TestTable {
  readonly table: SharedTable;
  /** What `apply` has built. */
  readonly seen: Map<string, string>;
  readonly applied: string[];
}

export const change = (key: string, value: string | null) =>
  [key, value === null ? null : Buffer.from(value)] as const;

/** `overrides` stand between the table and its cluster, so that a test can lose calls. */
export function openTable({ topics, cluster }: SharedTableHost, overrides: Partial<Cluster> = {}): TestTable {
  const seen = new Map<string, string>();
  const applied: string[] = [];
  const routed: Cluster = Object.assign(Object.create(cluster), overrides);
  const table = new SharedTable({ topics, cluster: routed }, silentLogger, {
    name: TABLE_NAME,
    apply(key, value) {
      applied.push(`${key}=${value}`);
      if (value) seen.set(key, String(value));
      else seen.delete(key);
    },
  });
  onTestFinished(() => table.close());
  return { table, seen, applied };
}

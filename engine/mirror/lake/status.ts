import type { LakeTopicStatus } from "./types";

/** One status from those of a topic's partitions, or of the nodes that lead them. */
export function mergeStatuses(name: string, shares: readonly Partial<LakeTopicStatus>[]): LakeTopicStatus {
  const written = { files: 0, rows: 0, bytes: 0 };
  const missed = { offsets: 0, at: 0 };
  let lagMs = 0;
  let failure: LakeTopicStatus["failure"];
  for (const share of shares) {
    lagMs = Math.max(lagMs, share.lagMs ?? 0);
    if (share.failure && (!failure || share.failure.since < failure.since)) failure = share.failure;
    missed.offsets += share.missed?.offsets ?? 0;
    missed.at = Math.max(missed.at, share.missed?.at ?? 0);
    for (const count of ["files", "rows", "bytes"] as const) written[count] += share.written?.[count] ?? 0;
  }
  return { name, lagMs, failure, missed: missed.offsets > 0 ? missed : undefined, written };
}

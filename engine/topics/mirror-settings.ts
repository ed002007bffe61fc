/** The settings that act through the mirror, and when they cannot. */
import { BrokerError } from "../common/errors";
import type { EngineName } from "../storage/types";
import { compacts } from "./settings";
import type { TopicSettings } from "./types";

const LOCAL_LIMITS = ["localRetentionMs", "localRetentionBytes"] as const;

export const hasLocalRetention = (settings: TopicSettings): boolean =>
  settings.localRetentionMs >= 0 || settings.localRetentionBytes >= 0;

function refuse(reason: string): never {
  throw new BrokerError("INVALID_SETTING", reason);
}

/**
 * A value that the topic already has needs no mirror, so a node that has lost its flag can still change topics.
 * Nor does it need `segment`: after a switch it goes on applying to the files from before.
 */
export function checkMirrorSettings(
  before: TopicSettings,
  after: TopicSettings,
  { engine, hasMirror }: { readonly engine: EngineName; readonly hasMirror: boolean },
): void {
  for (const name of LOCAL_LIMITS) {
    if (after[name] < 0) continue;
    const isNew = after[name] !== before[name];
    if (isNew && !hasMirror)
      refuse(`${name} leaves older files only in the mirror's bucket, so the node must run with --mirror`);
    if (compacts(after))
      refuse(`${name} cannot go with compaction, which rewrites old files and so needs them on the disk`);
    if (isNew && engine !== "segment")
      refuse(`${name} moves a topic's own files, which it has only on segment. Its storage is ${engine}`);
  }
  if (!after.lake) return;
  if (!before.lake && !hasMirror)
    refuse("lake writes Parquet files to the mirror's bucket, so the node must run with --mirror");
  if (engine === "memory")
    refuse("lake needs the storage segment or kv: memory can lose a message before it is written there");
}

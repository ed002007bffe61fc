import { Pacer } from "../../common/pacer";
import { entryPagesOf } from "../../storage/log-walk";
import { expires } from "../settings";
import type { Partition, TopicSettings } from "../types";

/**
 * Where the partition would start under `settings`, and the bytes before that. By size, a batch goes only if
 * `retentionBytes` are left without it. Nothing from `heldFrom` on goes, and the search ends after `enoughBytes`.
 */
export async function findExpired(
  partition: Partition,
  settings: TopicSettings,
  now: number,
  { heldFrom = Number.POSITIVE_INFINITY, enoughBytes = Number.POSITIVE_INFINITY } = {},
): Promise<{ offset: number; bytes: number }> {
  const { spans } = partition;
  const limit = Math.min(partition.highWatermark, heldFrom);
  const expired = { offset: partition.startOffset, bytes: 0 };
  if (!expires(settings)) return expired;
  const cutoff = settings.retentionMs < 0 ? Number.NEGATIVE_INFINITY : now - settings.retentionMs;
  const excessBytes =
    settings.retentionBytes < 0 ? 0 : (await committedBytesOf(partition)) - settings.retentionBytes;
  const pacer = new Pacer();
  for (const { log, startOffset, endOffset } of spans) {
    if (log.sizeBytes > 0 && log.oldestAppendedAt > cutoff && expired.bytes >= excessBytes) return expired;
    for await (const entries of entryPagesOf(log, startOffset)) {
      for (const entry of entries) {
        const isExcess = expired.bytes < excessBytes && expired.bytes + entry.sizeBytes <= excessBytes;
        if (entry.endOffset > limit || (entry.appendedAt > cutoff && !isExcess)) {
          // The offsets that hold nothing before it go too, or an emptied span would stay.
          if (expired.bytes > 0) expired.offset = Math.max(expired.offset, Math.min(entry.baseOffset, limit));
          return expired;
        }
        expired.offset = entry.endOffset;
        expired.bytes += entry.sizeBytes;
        if (expired.bytes >= enoughBytes) return expired;
      }
      if (pacer.due) await pacer.rest();
    }
    expired.offset = Math.max(expired.offset, Math.min(endOffset, limit));
  }
  return expired;
}

/** A crash can still take the rest, so it must not count towards what is kept. */
async function committedBytesOf({ spans, highWatermark, endOffset, sizeBytes }: Partition): Promise<number> {
  const active = spans.at(-1);
  if (!active || highWatermark === endOffset) return sizeBytes;
  let bytes = sizeBytes;
  for await (const entries of entryPagesOf(active.log, highWatermark)) {
    for (const entry of entries) {
      if (entry.baseOffset >= endOffset) return bytes;
      bytes -= entry.sizeBytes;
    }
  }
  return bytes;
}

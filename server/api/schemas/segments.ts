import { z } from "zod";
import type {
  BatchView,
  IndexEntryView,
  KeyIndexView,
  MessageTrace,
  SegmentView,
} from "../../../engine/admin/types";
import { engineName, pageOf } from "./common";
import { message } from "./messages";

export const segment = z.object({
  id: z.string(),
  engine: engineName,
  startOffset: z.number(),
  endOffset: z.number(),
  bytes: z.number(),
  file: z.string().nullable().describe("Relative to the data folder; null in memory"),
  place: z
    .enum(["memory", "disk", "both", "bucket"])
    .describe("`both` once the mirror has all of its file, and `bucket` while the disk lacks some of it"),
}) satisfies z.ZodType<SegmentView>;

export const indexEntry = z.object({
  offset: z.number(),
  endOffset: z.number(),
  position: z.number(),
  size: z.number(),
  timestamp: z.number(),
}) satisfies z.ZodType<IndexEntryView>;

export const batch = z.object({
  baseOffset: z.number(),
  endOffset: z.number(),
  size: z.number(),
  recordCount: z.number(),
  compression: z.enum(["none", "gzip", "snappy", "lz4", "zstd"]),
  leaderEpoch: z.number(),
  producerId: z.number(),
  producerEpoch: z.number(),
  baseSequence: z.number(),
  transaction: z
    .enum(["pending", "committed", "aborted", "commit marker", "abort marker"])
    .nullable()
    .describe("`pending` while this transaction, or one that began before the batch, is open"),
  maxTimestamp: z.number(),
  checksum: z.number(),
  messages: z.array(message).describe("The first hundred, with long values cut"),
}) satisfies z.ZodType<BatchView>;

const slot = z.object({
  section: z.number(),
  slot: z.number(),
  chainLength: z.number(),
  chain: z.array(z.object({ hash: z.number(), offset: z.number() })),
});

export const keyIndex = pageOf(slot).extend({
  file: z.string().nullable().describe("Null in memory, or before the index is built"),
  sections: z.array(
    z.object({
      startPosition: z.number(),
      endPosition: z.number(),
      slotCount: z.number(),
      entryCount: z.number(),
    }),
  ),
  unindexedBytes: z.number(),
}) satisfies z.ZodType<KeyIndexView>;

export const standing = z
  .enum(["ready", "unacked", "delayed", "settled", "skipped"])
  .describe("`settled` is acknowledged, dropped or purged. `skipped` lies before the queue's start");

export const messageTrace = z.object({
  segment,
  indexEntry,
  groups: z.object({
    items: z
      .array(
        z.object({
          id: z.string(),
          offset: z.number().nullable(),
          passed: z.boolean(),
          toGo: z.number().nullable().describe("Offsets to read before this one"),
        }),
      )
      .describe("At most 100, with their committed offset. Those that have not passed it come first"),
    total: z.number(),
    passed: z.number(),
    incomplete: z.boolean().describe("Some may be missing, since their coordinator did not answer"),
  }),
  queues: z.array(
    z.object({ id: z.string(), name: z.string(), vhost: z.string(), state: standing.nullable() }),
  ),
}) satisfies z.ZodType<MessageTrace>;

import { z } from "zod";
import type {
  MessagePage,
  MessageView,
  NewMessage,
  PublishResult,
  ReplayPlan,
  ReplayProgress,
  TailPage,
  TopicSchema,
} from "../../../engine/admin/types";
import { MAX_TIMESTAMP } from "../../../engine/records/record";
import { count, MAX_PAGE_ITEMS, pageOf, time, topicRef } from "./common";

export const encoding = z.enum(["utf8", "base64"]);

export const header = z
  .strictObject({
    key: z.string(),
    value: z.string().nullable(),
    encoding: encoding.optional(),
    keyEncoding: encoding.optional().describe("`base64` for a name that is not UTF-8"),
  })
  .meta({ id: "Header" });

export const newMessage = z.strictObject({
  key: z.string().nullable().optional(),
  value: z.string().nullable().describe("Null is a tombstone"),
  encoding: encoding.optional().describe("Of both key and value; `utf8` if absent"),
  headers: z.array(header).optional(),
  tag: z.string().optional(),
  id: z.string().optional().describe("Within the topic's `dedupWindowMs`, a repeat is not stored again"),
  timestamp: time.max(MAX_TIMESTAMP).optional(),
}) satisfies z.ZodType<NewMessage>;

export const publishResult = z.object({
  partition: z.number(),
  baseOffset: z.number(),
  count: z.number().describe("Messages stored"),
  duplicates: z.number().describe("Messages acknowledged and not stored"),
}) satisfies z.ZodType<PublishResult>;

export const messageFilter = {
  partition: count.optional(),
  offset: count.optional().describe("The first offset to consider, in each partition"),
  toOffset: count.optional().describe("The last offset to consider, in each partition"),
  from: time.optional().describe("The earliest record timestamp, in epoch milliseconds"),
  to: time.optional().describe("The latest record timestamp, in epoch milliseconds"),
  key: z.string().optional(),
  tag: z.string().optional(),
  id: z.string().optional(),
  contains: z.string().optional().describe("Text in the key, the value or a header's value"),
};

export const maxValueBytes = count.optional().describe("Cut longer values to this size");

export const tailOptions = {
  partition: count.optional(),
  cursor: z.string().optional().describe("From the call before. Without it the tail starts at the end"),
  limit: z.int().min(1).max(MAX_PAGE_ITEMS).default(100),
  maxValueBytes,
};

export const message = z
  .object({
    partition: z.number(),
    offset: z.number(),
    timestamp: z.number(),
    key: z.string().nullable(),
    value: z.string().nullable(),
    encoding: encoding.describe("`base64` when the key or the value is not UTF-8"),
    headers: z.array(header),
    valueBytes: z.number(),
    truncated: z.boolean(),
  })
  .meta({ id: "Message" }) satisfies z.ZodType<MessageView>;

const unreadable = z
  .array(
    z.object({ partition: z.number(), startOffset: z.number(), endOffset: z.number(), reason: z.string() }),
  )
  .describe("Offsets stepped over, because their producer sent records that cannot be decoded");

export const messagePage = pageOf(message).extend({
  scanned: z.array(z.object({ partition: z.number(), startOffset: z.number(), endOffset: z.number() })),
  scannedOffsets: z
    .number()
    .describe("How many offsets `scanned` holds, without those that a restore skipped"),
  remainingOffsets: z.number().describe("How many offsets later pages have yet to cover"),
  unreadable,
}) satisfies z.ZodType<MessagePage>;

export const messagePlace = { partition: count, offset: count };
export const messageRef = topicRef.extend(messagePlace);

export const topicSchema = z.strictObject({
  format: z.enum(["avro", "protobuf"]),
  text: z.string().describe("An `.avsc` or `.proto` file, of at most 128 KiB"),
  messageType: z
    .string()
    .max(1024)
    .optional()
    .describe("Of Protobuf. Without it, the one that a Confluent frame names, or else the first"),
}) satisfies z.ZodType<TopicSchema>;

export const replayPlan = z.object({
  dryRun: z.boolean(),
  jobId: z.string().nullable().describe("Follow it at `/jobs/{id}`. Null in a dry run"),
  messages: count.describe("The matches that half a second of counting found"),
  uncountedOffsets: count.describe("What the count did not reach. Each may be one more message"),
  warnings: z.array(z.string()),
}) satisfies z.ZodType<ReplayPlan>;

export const replayProgress = z.object({
  offsets: count.describe("All that it has to look through"),
  scanned: count,
  copied: count,
  duplicates: count.describe("Not stored, because the target had seen their id"),
  unreadable: count.describe("Offsets stepped over, because their records cannot be decoded"),
}) satisfies z.ZodType<ReplayProgress>;

export const tailPage = z.object({
  items: z.array(message),
  skipped: z.number().describe("Offsets left out before `items`"),
  unreadable,
  cursor: z.string(),
}) satisfies z.ZodType<TailPage>;

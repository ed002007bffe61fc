import { z } from "zod";
import type { TopicOutcome, TopicView } from "../../../engine/admin/types";
import { ENGINE_NAMES } from "../../../engine/storage/types";
import { engineName } from "./common";
import { rates } from "./node";

export const topicHealth = z.enum(["healthy", "damaged", "failed"]);
export const storageRequest = z.enum([...ENGINE_NAMES, "auto"]).describe("`auto` lets the policy choose");

/** Only the types: the engine checks the ranges, for every protocol alike. */
const settings = z.object({
  replicas: z.int(),
  retentionMs: z.int().describe("-1 is unlimited"),
  retentionBytes: z.int().describe("Per partition; -1 is unlimited"),
  segmentBytes: z.int().describe("Where the `segment` engine starts a new file"),
  flush: z.enum(["always", "interval"]).describe("`interval` acknowledges before the sync"),
  cleanupPolicy: z.enum(["delete", "compact", "compact,delete"]),
  tombstoneRetentionMs: z.int().describe("How long compaction keeps a tombstone"),
  dedupWindowMs: z.int().describe("How long a repeated message `id` is dropped; 0 is off"),
  maxMessageBytes: z.int().describe("The largest batch that the topic takes"),
});

export const topicFields = {
  partitions: z.int().optional().describe("Can only grow"),
  storage: storageRequest.optional(),
  ...settings.partial().shape,
};

const extent = { startOffset: z.number(), endOffset: z.number(), bytes: z.number() };

const partition = z
  .object({
    id: z.number(),
    ...extent,
    highWatermark: z.number(),
    leader: z.number(),
    leaderEpoch: z.number(),
    replicas: z.array(z.number()),
    isr: z.array(z.number()),
    spans: z.array(z.object({ engine: engineName, ...extent })),
  })
  .meta({ id: "Partition" });

export const topic = z
  .object({
    name: z.string(),
    createdAt: z.number(),
    storage: z.object({ engine: engineName, source: z.enum(["policy", "override"]), reason: z.string() }),
    ...settings.shape,
    partitionCount: z.number(),
    partitions: z.array(partition),
    messages: z.number().describe("Counted in offsets, so an upper bound where `messagesEstimated` is set"),
    messagesEstimated: z.boolean(),
    bytes: z.number(),
    health: topicHealth,
    rates,
    sparkline: z.array(z.number()).describe("Recent messages in per second, oldest first"),
    hint: z.string().nullable(),
  })
  .meta({ id: "Topic" }) satisfies z.ZodType<TopicView>;

export const topicOutcome = topic
  .extend({
    dryRun: z.boolean(),
    warnings: z.array(z.string()),
    removes: z.object({ messages: z.number(), bytes: z.number() }).describe("What went, or would go"),
  })
  .meta({ id: "TopicOutcome" }) satisfies z.ZodType<TopicOutcome>;

import { z } from "zod";
import {
  REPLICA_STATES,
  TOPIC_HEALTHS,
  type TopicOutcome,
  type TopicView,
} from "../../../engine/admin/types";
import { ENGINE_NAMES } from "../../../engine/storage/types";
import { engineName } from "./common";
import { rates } from "./node";

export const topicHealth = z.enum(TOPIC_HEALTHS);
export const storageRequest = z.enum([...ENGINE_NAMES, "auto"]).describe("`auto` lets the policy choose");

/** Only the types: the engine checks the ranges, for every protocol alike. */
const settings = z.object({
  minInSyncReplicas: z
    .int()
    .describe("Writes are refused while fewer are in sync; 0 is two of three or more replicas, and else one"),
  retentionMs: z.int().describe("-1 is unlimited"),
  retentionBytes: z.int().describe("Per partition; -1 is unlimited"),
  localRetentionMs: z
    .int()
    .describe("Older `segment` files stay only in the mirror's bucket; -1 keeps them on the disk"),
  localRetentionBytes: z
    .int()
    .describe("Per partition, what stays on the disk; the rest is only in the mirror's bucket. -1 is all"),
  lake: z.boolean().describe("Also write the messages to the mirror's bucket as Parquet"),
  segmentBytes: z.int().describe("Where the `segment` engine starts a new file"),
  segmentMs: z.int().describe("The age at which the `segment` engine starts a new file; -1 is never"),
  flush: z.enum(["always", "interval"]).describe("`interval` acknowledges before the sync"),
  cleanupPolicy: z.enum(["delete", "compact", "compact,delete"]),
  tombstoneRetentionMs: z.int().describe("How long compaction keeps a tombstone"),
  minCompactionLagMs: z.int().describe("How long compaction leaves a new message alone"),
  maxCompactionLagMs: z.int().describe("How long a message waits for compaction at most; -1 is no limit"),
  timestampType: z.enum(["create", "append"]).describe("`append` gives messages the broker's time"),
  dedupWindowMs: z.int().describe("How long a repeated message `id` is dropped; 0 is off"),
  maxMessageBytes: z.int().describe("The largest batch that the topic takes"),
  mqttFilters: z
    .array(z.string())
    .readonly()
    .describe(
      "MQTT publishes that match are stored here, keyed by their MQTT topic. No two topics' filters may overlap",
    ),
});

export const topicFields = {
  partitions: z.int().optional().describe("Can only grow"),
  replicas: z
    .union([z.int(), z.literal("auto")], { error: 'expected a whole number or "auto"' })
    .optional()
    .describe("`auto`, the default, grows to three as nodes join"),
  storage: storageRequest.optional(),
  ...settings.partial().shape,
};

const extent = { startOffset: z.number(), endOffset: z.number(), bytes: z.number() };

const spans = z.array(z.object({ engine: engineName, ...extent }));
const nodeIds = z.array(z.number());

const placement = z.object({
  id: z.number(),
  group: z.number().describe("The id of its replica group"),
  leader: z.number().describe("-1 while there is none"),
  leaderEpoch: z.number(),
  replicas: nodeIds,
  target: nodeIds.nullable().describe("While replicas move: what `replicas` becomes"),
  isr: nodeIds,
  replicaStates: z.array(
    z.object({
      node: z.number(),
      state: z.enum(REPLICA_STATES),
      lagMessages: z.number().nullable().describe("Null where the leader does not know"),
    }),
  ),
});

const partition = z
  .discriminatedUnion("available", [
    placement.extend({ available: z.literal(true), ...extent, highWatermark: z.number(), spans }),
    placement
      .extend({
        available: z.literal(false),
        startOffset: z.null(),
        endOffset: z.null(),
        bytes: z.null(),
        highWatermark: z.null(),
        spans,
      })
      .describe("It has no leader, or its leader did not answer in time"),
  ])
  .meta({ id: "Partition" });

export const topic = z
  .object({
    name: z.string(),
    createdAt: z.number(),
    storage: z.object({ engine: engineName, source: z.enum(["policy", "override"]), reason: z.string() }),
    origin: z
      .enum(["mqtt", "queue"])
      .nullable()
      .describe(
        "An `mqtt` topic vanishes once it is empty and idle. A `queue` topic keeps only what is unsettled",
      ),
    holds: z
      .array(z.object({ holder: z.string(), messages: z.number() }))
      .nullable()
      .describe(
        "The 20 who are owed most messages, which must stay. Null in a list, or if one cannot tell now",
      ),
    heldBack: z
      .boolean()
      .describe("It is pinned to `memory`, and takes no more until its messages are consumed"),
    replicas: z.int().describe("The count in effect"),
    autoReplicas: z.boolean().describe("`replicas` grows to three as nodes join"),
    ...settings.shape,
    partitionCount: z.number(),
    partitions: z.array(partition),
    unavailablePartitions: z.number().describe("How many partitions `messages` and `bytes` leave out"),
    messages: z.number().describe("Counted in offsets, so an upper bound where `messagesEstimated` is set"),
    messagesEstimated: z.boolean(),
    schemaFormat: z
      .enum(["avro", "protobuf"])
      .nullable()
      .describe("Of the schema at `/topics/{name}/schema`"),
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

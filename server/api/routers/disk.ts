import { z } from "zod";
import type { DiskPoint, DiskUsage } from "../../../engine/admin/types";
import { count } from "../schemas/common";
import { historyRequest, queueRef } from "../schemas/node";
import { restProcedure, router } from "../trpc";

const MAX_TOPICS = 200;

const bytes = { kvBytes: z.number(), segmentBytes: z.number() };

const nodeDisk = z.object({
  id: count,
  ...bytes,
  freeBytes: z.number(),
  totalBytes: z.number(),
  reserveBytes: z.number().describe("Writes are refused while less is free"),
  growthBytesPerSecond: z.number().nullable().describe("Null for the first seconds of a node's life"),
  engineGrowthBytesPerSecond: z
    .number()
    .nullable()
    .describe("The part of that which is in `kv` and `segment`"),
  observedSeconds: z.number().describe("How far back the growth looks: an hour at most"),
  secondsUntilFull: z
    .number()
    .nullable()
    .describe("Until writes are refused. Null while the disk is not filling"),
});

const topicDisk = z
  .object({
    name: z.string(),
    queue: queueRef.nullable().describe("The AMQP queue that owns the topic"),
    ...bytes,
    bytesInPerSecond: z.number(),
    retentionMs: z.number(),
    retentionBytes: z.number(),
    cleanupPolicy: z.enum(["delete", "compact", "compact,delete"]),
  })
  .describe("The bytes are those of all its replicas");

const diskUsage = z.object({
  nodes: z.array(nodeDisk),
  topics: z.array(topicDisk).describe("The largest first"),
  countedAt: z
    .number()
    .nullable()
    .describe("When the topics were counted. Null while the first count runs: ask again"),
}) satisfies z.ZodType<DiskUsage>;

const diskPoint = z.object({
  time: z.number(),
  freeBytes: z.number(),
  ...bytes,
}) satisfies z.ZodType<DiskPoint>;

export const diskRouter = router({
  usage: restProcedure("Node", "GET /disk", "Get what fills the disks, and when they are full")
    .calls("diskUsage")
    .input(
      z
        .strictObject({ limit: z.int().min(1).max(MAX_TOPICS).default(50).describe("How many topics") })
        .prefault({}),
    )
    .output(diskUsage)
    .query(({ ctx, input }) => ctx.admin.diskUsage(input)),

  history: restProcedure("Node", "GET /disk/history", "Get the disk space over time, oldest first")
    .calls("diskHistory")
    .input(historyRequest)
    .output(z.array(diskPoint))
    .query(({ ctx, input }) => ctx.admin.diskHistory(input)),
});

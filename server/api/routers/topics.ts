import { z } from "zod";
import { dryRun, engineName, pageOf, pageRequest, topicRef } from "../schemas/common";
import { metricsRange, trafficPoint } from "../schemas/node";
import { storageRequest, topic, topicFields, topicHealth, topicOutcome } from "../schemas/topics";
import { restProcedure, router } from "../trpc";

const topicRequest = topicRef.extend({ ...topicFields, dryRun });

const listRequest = z.strictObject({
  ...pageRequest,
  search: z.string().optional().describe("Part of a name, in any letter case"),
  engine: engineName.optional(),
  health: topicHealth.optional(),
  brief: z
    .boolean()
    .optional()
    .describe("Leave `partitions` empty. Otherwise a page ends at 10,000 partitions"),
  sort: z
    .enum(["name", "rate"])
    .optional()
    .describe("`rate` ranks the topics that have traffic, busiest first"),
});

export const topicsRouter = router({
  list: restProcedure("Topics", "GET /topics", "List topics")
    .calls("listTopics")
    .input(listRequest.prefault({}))
    .output(pageOf(topic).extend({ total: z.number() }))
    .query(({ ctx, input }) => ctx.admin.listTopics(input)),

  create: restProcedure("Topics", "POST /topics", "Create a topic", "409 if it exists.")
    .calls("createTopic")
    .input(topicRequest.meta({ examples: [{ name: "orders", partitions: 3 }] }))
    .output(topicOutcome)
    .mutation(({ ctx, input }) => ctx.admin.createTopic(input)),

  get: restProcedure("Topics", "GET /topics/{name}", "Get a topic")
    .calls("getTopic")
    .input(topicRef)
    .output(topic)
    .query(({ ctx, input }) => ctx.admin.getTopic(input)),

  update: restProcedure("Topics", "PATCH /topics/{name}", "Change a topic's settings")
    .calls("updateTopic")
    .input(topicRequest.meta({ examples: [{ retentionMs: 86_400_000, dryRun: true }] }))
    .output(topicOutcome)
    .mutation(({ ctx, input }) => ctx.admin.updateTopic(input)),

  delete: restProcedure("Topics", "DELETE /topics/{name}", "Delete a topic and its messages")
    .calls("deleteTopic")
    .input(topicRef.extend({ dryRun }))
    .output(topicOutcome)
    .mutation(({ ctx, input }) => ctx.admin.deleteTopic(input)),

  setStorage: restProcedure(
    "Topics",
    "PUT /topics/{name}/storage",
    "Switch a topic's storage engine",
    "New messages go to the new engine. No data moves, and clients notice nothing.",
  )
    .calls("updateTopic")
    .input(topicRef.extend({ engine: storageRequest, dryRun }).meta({ examples: [{ engine: "kv" }] }))
    .output(topicOutcome)
    .mutation(({ ctx, input: { engine, ...rest } }) => ctx.admin.updateTopic({ ...rest, storage: engine })),

  traffic: restProcedure("Topics", "GET /topics/{name}/traffic", "Get a topic's traffic in the last second")
    .calls("topicTraffic")
    .input(topicRef)
    .output(trafficPoint)
    .query(({ ctx, input }) => ctx.admin.topicTraffic(input)),

  history: restProcedure(
    "Topics",
    "GET /topics/{name}/history",
    "Get a topic's traffic over time, oldest first",
  )
    .calls("topicHistory")
    .input(topicRef.extend({ range: metricsRange }))
    .output(z.array(trafficPoint))
    .query(({ ctx, input }) => ctx.admin.topicHistory(input)),
});

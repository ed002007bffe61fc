import { z } from "zod";
import { count, dryRun, pageOf, pageRequest, topicName } from "../schemas/common";
import {
  group,
  groupRef,
  groupState,
  groupSummary,
  lagPoint,
  resetOutcome,
  resetRequest,
} from "../schemas/groups";
import { lagRange } from "../schemas/node";
import { restProcedure, router } from "../trpc";

const TAG = "Consumer groups";

const listRequest = z.strictObject({
  ...pageRequest,
  search: z.string().optional().describe("Part of an id, in any letter case"),
  state: groupState.optional(),
  topic: topicName.optional().describe("Only the groups that read it, with their lag in it alone"),
});

const groupPage = pageOf(groupSummary).extend({
  total: count,
  incomplete: z.boolean().describe("Groups may be missing, since a coordinator is loading or did not answer"),
});

export const groupsRouter = router({
  list: restProcedure(TAG, "GET /groups", "List consumer groups")
    .calls("listConsumerGroups")
    .input(listRequest.prefault({}))
    .output(groupPage)
    .query(({ ctx, input }) => ctx.admin.listConsumerGroups(input)),

  get: restProcedure(TAG, "GET /groups/{id}", "Get a group with its members and its lag in each partition")
    .calls("getConsumerGroup")
    .input(groupRef)
    .output(group)
    .query(({ ctx, input }) => ctx.admin.getConsumerGroup(input)),

  history: restProcedure(TAG, "GET /groups/{id}/history", "Get a group's lag over time, oldest first")
    .calls("consumerGroupHistory")
    .input(groupRef.extend({ range: lagRange }))
    .output(z.array(lagPoint))
    .query(({ ctx, input }) => ctx.admin.consumerGroupHistory(input)),

  reset: restProcedure(
    TAG,
    "POST /groups/{id}/reset",
    "Move a group's offsets",
    "All of them move, or none. 409 while the group has members; a dry run then warns of it.",
  )
    .calls("resetConsumerGroup")
    .input(resetRequest.meta({ examples: [{ to: "earliest", topic: "orders", dryRun: true }] }))
    .output(resetOutcome)
    .mutation(({ ctx, input }) => ctx.admin.resetConsumerGroup(input)),

  delete: restProcedure(
    TAG,
    "DELETE /groups/{id}",
    "Delete a group and its offsets",
    "409 while it has members.",
  )
    .calls("deleteConsumerGroup")
    .input(groupRef.extend({ dryRun }))
    .output(z.object({ id: z.string(), dryRun: z.boolean(), removes: z.object({ offsets: count }) }))
    .mutation(({ ctx, input }) => ctx.admin.deleteConsumerGroup(input)),
});

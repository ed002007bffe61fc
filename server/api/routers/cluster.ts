import { z } from "zod";
import { MAX_REPLICAS } from "../../../engine/cluster/group-ids";
import { cluster, forcedElection, historyRow, job, operation, replicaGroup } from "../schemas/cluster";
import { count, dryRun, pageOf, pageRequest, topicName, topicRef } from "../schemas/common";
import { jobProcedure, restProcedure, router } from "../trpc";

const byId = z.strictObject({ id: count });
const partitionRef = topicRef.extend({ partition: count });
const listRequest = z.strictObject({
  ...pageRequest,
  topic: topicName.optional().describe("Only the groups that hold this topic"),
});
const move = {
  replicas: z
    .array(count)
    .max(MAX_REPLICAS)
    .describe("As many live, active nodes as it has now. The first is the preferred leader"),
  dryRun,
};
const dryRunOnly = z.strictObject({ dryRun }).prefault({});

export const clusterRouter = router({
  groups: restProcedure("Cluster", "GET /cluster/replica-groups", "List replica groups, problems first")
    .calls("listReplicaGroups")
    .input(
      listRequest.extend({ moving: z.boolean().optional().describe("Only those that move") }).prefault({}),
    )
    .output(pageOf(replicaGroup).extend({ total: z.number() }))
    .query(({ ctx, input }) => ctx.admin.listReplicaGroups(input)),

  history: restProcedure("Cluster", "GET /cluster/events", "List elections and ISR changes, newest first")
    .calls("clusterHistory")
    .input(listRequest.prefault({}))
    .output(pageOf(historyRow))
    .query(({ ctx, input }) => ctx.admin.clusterHistory(input)),

  safeToStop: restProcedure(
    "Cluster",
    "GET /cluster/nodes/{id}/safe-to-stop",
    "Ask what stopping a node would harm",
  )
    .calls("safeToStop")
    .input(byId)
    .output(z.object({ safe: z.boolean(), reasons: z.array(z.string()) }))
    .query(({ ctx, input }) => ctx.admin.safeToStop(input)),

  drain: jobProcedure(
    "Cluster",
    "POST /cluster/nodes/{id}/drain",
    "Move a node's leaderships and replicas to others",
  )
    .calls("drainNode")
    .input(byId.extend({ dryRun }))
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.drainNode(input)),

  activate: restProcedure(
    "Cluster",
    "DELETE /cluster/nodes/{id}/drain",
    "End a node's drain or removal",
    "What has moved stays where it is.",
  )
    .calls("activateNode")
    .input(byId)
    .output(cluster)
    .mutation(({ ctx, input }) => ctx.admin.activateNode(input)),

  remove: jobProcedure(
    "Cluster",
    "DELETE /cluster/nodes/{id}",
    "Remove a node, alive or dead, for good",
    "409 if a topic's replica count could not be kept, or the node is down and holds the only complete copy.",
  )
    .calls("removeNode")
    .input(byId.extend({ dryRun }))
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.removeNode(input)),

  movePartition: jobProcedure(
    "Cluster",
    "POST /topics/{name}/partitions/{partition}/move",
    "Move a partition's replicas",
    "The other partitions of a shared group move with it.",
  )
    .calls("moveReplicas")
    .input(partitionRef.extend(move))
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.moveReplicas(input)),

  cancelPartitionMove: restProcedure(
    "Cluster",
    "DELETE /topics/{name}/partitions/{partition}/move",
    "Cancel the move of a partition",
  )
    .calls("cancelMove")
    .input(partitionRef)
    .output(replicaGroup)
    .mutation(({ ctx, input }) => ctx.admin.cancelMove(input)),

  move: jobProcedure("Cluster", "POST /cluster/replica-groups/{id}/move", "Move a group's replicas")
    .calls("moveReplicas")
    .input(byId.extend(move))
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.moveReplicas(input)),

  cancelMove: restProcedure(
    "Cluster",
    "DELETE /cluster/replica-groups/{id}/move",
    "Cancel the move of a group",
  )
    .calls("cancelMove")
    .input(byId)
    .output(replicaGroup)
    .mutation(({ ctx, input }) => ctx.admin.cancelMove(input)),

  forceElection: restProcedure(
    "Cluster",
    "POST /cluster/replica-groups/{id}/force-election",
    "Give an offline group a leader that may lack data",
    "Acknowledged messages may be lost for good. 409 unless every replica that was in sync is gone.",
  )
    .calls("forceElection")
    .input(byId.extend({ node: count.optional().describe("The fullest live replica, if absent"), dryRun }))
    .output(forcedElection)
    .mutation(({ ctx, input }) => ctx.admin.forceElection(input)),

  rebalanceLeaders: jobProcedure(
    "Cluster",
    "POST /cluster/rebalance-leaders",
    "Even out leaderships; no data moves",
  )
    .calls("rebalanceLeaders")
    .input(dryRunOnly)
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.rebalanceLeaders(input)),

  spreadReplicas: jobProcedure(
    "Cluster",
    "POST /cluster/spread-replicas",
    "Even out replicas, as after adding a node",
  )
    .calls("spreadReplicas")
    .input(dryRunOnly)
    .output(operation)
    .mutation(({ ctx, input }) => ctx.admin.spreadReplicas(input)),

  job: restProcedure("Cluster", "GET /jobs/{id}", "Get a job's state and progress, on any node")
    .calls("getJob")
    .input(z.strictObject({ id: z.string() }))
    .output(job)
    .query(({ ctx, input }) => ctx.admin.getJob(input)),
});

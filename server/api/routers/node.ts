import { z } from "zod";
import { BrokerError } from "../../../engine/common/errors";
import { getRuntime } from "../../runtime";
import { cluster } from "../schemas/cluster";
import { noInput, pageOf, pageRequest } from "../schemas/common";
import { alert, historyRequest, nodeTrafficPoint, overview } from "../schemas/node";
import { restProcedure, router } from "../trpc";

export const nodeRouter = router({
  health: restProcedure("Node", "GET /health", "Check that every listener serves")
    .needsNoLogin()
    .input(noInput)
    .output(z.object({ status: z.literal("ok") }))
    .query(async () => {
      // An engine that is stuck does not answer. This call asks no other node, and looks at no topic.
      await getRuntime().unreadyReasons();
      return { status: "ok" as const };
    }),

  ready: restProcedure(
    "Node",
    "GET /ready",
    "Check that the node takes traffic",
    "503, with the reasons, while it catches up with its cluster, drains or stops.",
  )
    .needsNoLogin()
    .input(noInput)
    .output(z.object({ status: z.literal("ready") }))
    .query(async ({ ctx }) => {
      if (ctx.draining.aborted) throw new BrokerError("SHUTTING_DOWN", "The node is shutting down");
      const reasons = await getRuntime().unreadyReasons();
      if (reasons.length > 0) throw new BrokerError("NOT_READY", reasons.join("; "));
      return { status: "ready" as const };
    }),

  overview: restProcedure("Node", "GET /overview", "Get the live nodes' counters, rates and alerts")
    .calls("overview")
    .input(noInput)
    .output(overview)
    .query(({ ctx }) => ctx.admin.overview()),

  alerts: restProcedure("Node", "GET /alerts", "List what needs attention, the most severe first")
    .calls("overview")
    .input(z.strictObject({ ...pageRequest, cursor: z.string().regex(/^\d+$/).optional() }).prefault({}))
    .output(pageOf(alert))
    .query(async ({ ctx, input }) => {
      const { alerts } = await ctx.admin.overview();
      const start = Number(input.cursor ?? 0);
      const end = start + input.limit;
      return { items: alerts.slice(start, end), nextCursor: end < alerts.length ? String(end) : null };
    }),

  cluster: restProcedure("Cluster", "GET /cluster", "List the cluster's nodes, and count its problems")
    .calls("cluster")
    .input(noInput)
    .output(cluster)
    .query(({ ctx }) => ctx.admin.cluster()),

  history: restProcedure("Node", "GET /history", "Get the traffic over time, oldest first")
    .calls("nodeHistory")
    .input(historyRequest)
    .output(z.array(nodeTrafficPoint))
    .query(({ ctx, input }) => ctx.admin.nodeHistory(input)),
});

import { z } from "zod";
import { PROTOCOLS } from "../../../engine/admin/types";
import { count, pageOf, pageRequest, time } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const traffic = z.object({ requests: z.number(), bytesIn: z.number(), bytesOut: z.number() });
const ownWord = z.string().nullable().describe("As the client gave it, cut to 256 characters");

const client = z.object({
  id: z.string().describe("Unique among the open connections of all nodes"),
  node: count,
  protocol: z.enum(PROTOCOLS),
  port: count.describe("The node's port that it came in by"),
  address: z.string().describe("`host:port` of its other end"),
  clientId: ownWord,
  softwareName: ownWord,
  softwareVersion: ownWord,
  connectedAt: time,
  rates: traffic.describe("Per second, over about two seconds"),
  totals: traffic.describe("Since it connected"),
});

const listRequest = z.strictObject({
  ...pageRequest,
  search: z
    .string()
    .max(256)
    .optional()
    .describe("Part of a client id, software name or address, in any letter case"),
  node: count.optional(),
  sort: z
    .enum(["node", "rate"])
    .optional()
    .describe("`node` lists each node's oldest first. `rate` goes by bytes a second"),
});

export const clientsRouter = router({
  list: restProcedure("Clients", "GET /clients", "List the open connections of all nodes")
    .input(listRequest.prefault({}))
    .output(
      pageOf(client).extend({
        total: count,
        silentNodes: z.array(count).describe("Live nodes that did not answer, whose connections are missing"),
      }),
    )
    .query(({ ctx, input }) => ctx.admin.listClients(input)),
});

import { z } from "zod";
import { PROTOCOLS } from "../../../engine/admin/types";
import { client } from "../schemas/clients";
import { count, dryRun, pageOf, pageRequest } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const listRequest = z.strictObject({
  ...pageRequest,
  search: z
    .string()
    .max(256)
    .optional()
    .describe("Part of a client id, software name or address, in any letter case"),
  node: count.optional(),
  protocol: z.enum(PROTOCOLS).optional(),
  sort: z
    .enum(["node", "rate"])
    .optional()
    .describe("`node` lists each node's oldest first. `rate` goes by bytes a second"),
});

export const clientsRouter = router({
  list: restProcedure("Clients", "GET /clients", "List the open connections of all nodes")
    .calls("listClients")
    .input(listRequest.prefault({}))
    .output(
      pageOf(client).extend({
        total: count,
        silentNodes: z.array(count).describe("Live nodes that did not answer, whose connections are missing"),
      }),
    )
    .query(({ ctx, input }) => ctx.admin.listClients(input)),

  disconnect: restProcedure(
    "Clients",
    "DELETE /clients/{id}",
    "Close a connection",
    "An MQTT client's will is published, and its session stays. Nothing keeps a client from coming back.",
  )
    .calls("disconnectClient")
    .input(z.strictObject({ id: z.string().min(1).max(64), dryRun }))
    .output(z.object({ client, dryRun: z.boolean() }))
    .mutation(({ ctx, input }) => ctx.admin.disconnectClient(input)),
});

import { z } from "zod";
import { definitionsFile } from "../../definitions/file";
import { translate } from "../../definitions/translate";
import { importReport, queueType, removal, vhostView } from "../schemas/amqp";
import { countedPageOf, dryRun, pageRequest } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const TAG = "Virtual hosts";
const name = z.string().min(1);

export const vhostsRouter = router({
  list: restProcedure(TAG, "GET /vhosts", "List AMQP's virtual hosts")
    .calls("listVhosts")
    .input(z.strictObject(pageRequest).prefault({}))
    .output(countedPageOf(vhostView))
    .query(({ ctx, input }) => ctx.admin.listVhosts(input)),

  create: restProcedure(TAG, "POST /vhosts", "Create a virtual host", "409 if it exists.")
    .calls("createVhost")
    .input(z.strictObject({ name, defaultQueueType: queueType.default("classic") }))
    .output(vhostView)
    .mutation(({ ctx, input }) => ctx.admin.createVhost(input)),

  delete: restProcedure(TAG, "DELETE /vhosts/{name}", "Delete a virtual host with all that is in it")
    .calls("deleteVhost")
    .input(z.strictObject({ name, dryRun }))
    .output(removal)
    .mutation(({ ctx, input }) => ctx.admin.deleteVhost(input)),

  import: restProcedure(
    TAG,
    "POST /definitions",
    "Import RabbitMQ's definitions file",
    "The file is the body; `dryRun` and `vhost` may go in the query. Nothing that exists is changed.",
  )
    .calls("importDefinitions")
    .input(definitionsFile.extend({ dryRun, vhost: name.optional().describe("For entries that name none") }))
    .output(importReport)
    .mutation(async ({ ctx, input: { dryRun, vhost, ...file } }) => {
      const { definitions, leftOut, warnings } = translate(file, vhost);
      const report = await ctx.admin.importDefinitions({ ...definitions, dryRun });
      return {
        ...report,
        leftOut: [...report.leftOut, ...leftOut],
        warnings: [...warnings, ...report.warnings],
      };
    }),
});

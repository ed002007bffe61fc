import { z } from "zod";
import { dryRun, noInput } from "../schemas/common";
import { applyReport, setup, userEntry } from "../schemas/setup";
import { restProcedure, router } from "../trpc";

const TAG = "Setup";

const applyRequest = setup.extend({
  users: z
    .array(userEntry.extend({ password: z.string().optional().describe("Without it, a user keeps its own") }))
    .optional(),
  dryRun,
  prune: z
    .boolean()
    .optional()
    .describe(
      "In each list that is given, delete what it lacks, and give a field that is left out its default",
    ),
  allowDataLoss: z.boolean().optional().describe("Also make the changes that remove messages"),
});

export const setupRouter = router({
  dump: restProcedure(
    TAG,
    "GET /setup",
    "Get all topics, virtual hosts, exchanges, queues, bindings, users and rules",
    "Fields at their default are left out, and so are passwords and tokens.",
  )
    .calls("dumpSetup")
    .input(noInput)
    .output(setup)
    .query(async ({ ctx }) => (await ctx.admin.dumpSetup()) as z.output<typeof setup>),

  // tRPC reserves the name `apply`.
  update: restProcedure(
    TAG,
    "POST /setup",
    "Create and change what differs from a setup",
    "All of it is checked first, and a repeat changes nothing. 409 if it conflicts with what exists, or would lose messages without `allowDataLoss`.",
  )
    .calls("applySetup")
    .input(applyRequest.meta({ examples: [{ topics: [{ name: "invoices", partitions: 3 }], dryRun: true }] }))
    .output(applyReport)
    .mutation(({ ctx, input }) => ctx.admin.applySetup(input)),
});

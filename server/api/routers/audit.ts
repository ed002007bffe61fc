import { z } from "zod";
import { INTERFACES, OUTCOMES } from "../../../engine/access/audit/types";
import { searchRequest } from "../schemas/accounts";
import { count, pageOf, time } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const listRequest = searchRequest("a user, action, target, address or detail").extend({
  user: z.string().optional().describe("Who did it"),
  action: z.string().optional().describe("Such as `deleteTopic`"),
  target: z.string().optional().describe("The name of what it was done to"),
  outcome: z.enum(OUTCOMES).optional(),
  interface: z.enum(INTERFACES).optional(),
  from: time.optional(),
  to: time.optional(),
});

const entry = z.object({
  id: count,
  time,
  node: count,
  user: z.string().nullable().describe("Null if nobody was logged in"),
  tokenId: z.string().nullable().describe("Of the API token or console session in use"),
  interface: z.enum(INTERFACES).nullable(),
  address: z.string().nullable(),
  action: z.string(),
  target: z.string().nullable(),
  details: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])),
  outcome: z
    .enum(OUTCOMES)
    .describe(
      "`refused` is for want of a login or a permission. An `unknown` change is under way, or its node stopped during it",
    ),
  reason: z.string().nullable().describe("Why it was not done"),
});

export const auditRouter = router({
  list: restProcedure(
    "Audit",
    "GET /audit",
    "List admin changes and console logins, newest first",
    "A page of a narrow search may be short, or empty, and still have a `nextCursor`.",
  )
    .calls("listAudit")
    .input(listRequest.prefault({}))
    .output(pageOf(entry))
    .query(({ ctx, input }) => ctx.admin.listAudit(input)),
});

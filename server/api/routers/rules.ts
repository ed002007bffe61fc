import { z } from "zod";
import { ACTIONS, DEFAULT_VHOST } from "../../../engine/access/types";
import { resource, rule, ruleFields, searchRequest, userName, warnings } from "../schemas/accounts";
import { countedPageOf, dryRun } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const TAG = "Access rules";

const listRequest = searchRequest("a rule's user or pattern").extend({
  user: userName.optional().describe("Only the rules that apply to this user, by name or by `*`"),
  resource: resource.optional(),
});

const createRequest = z.strictObject({
  ...ruleFields,
  effect: ruleFields.effect.default("allow"),
  resource: resource.default("topic"),
  vhost: ruleFields.vhost.default(DEFAULT_VHOST),
});

const question = z.strictObject({
  user: userName,
  action: z.enum([...ACTIONS, "describe"]),
  resource: resource.default("topic"),
  name: z.string().describe("It need not exist"),
  vhost: z.string().optional(),
  clientId: z.string().optional().describe("Of an MQTT client, for `{clientId}`"),
});

export const rulesRouter = router({
  list: restProcedure(TAG, "GET /rules", "List access rules")
    .calls("listRules")
    .input(listRequest.prefault({}))
    .output(countedPageOf(rule))
    .query(({ ctx, input }) => ctx.admin.listRules(input)),

  create: restProcedure(TAG, "POST /rules", "Add an access rule", "It holds for open connections too.")
    .calls("createRule")
    .input(
      createRequest.meta({
        examples: [{ user: "sensor-*", pattern: "sensors/{user}/#", actions: ["write"] }],
      }),
    )
    .output(rule)
    .mutation(({ ctx, input }) => ctx.admin.createRule(input)),

  test: restProcedure(TAG, "GET /rules/test", "Ask whether a user may do something")
    .calls("testPermission")
    .input(question)
    .output(
      z.object({
        allowed: z.boolean(),
        rule: rule.nullable().describe("The one that decided, if any did"),
        reason: z.string(),
        warnings,
      }),
    )
    .query(({ ctx, input }) => ctx.admin.testPermission(input)),

  delete: restProcedure(TAG, "DELETE /rules/{id}", "Delete an access rule")
    .calls("deleteRule")
    .input(z.strictObject({ id: z.string().min(1), dryRun }))
    .output(rule.extend({ dryRun: z.boolean() }))
    .mutation(({ ctx, input }) => ctx.admin.deleteRule(input)),
});

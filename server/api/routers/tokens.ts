import { z } from "zod";
import { searchRequest, token, userName } from "../schemas/accounts";
import { countedPageOf, dryRun, time } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const TAG = "Tokens";
const MAX_LABEL_LENGTH = 200;
/** The last that a `Date` holds. */
const LAST_TIME = 8.64e15;

const createRequest = z.strictObject({
  label: z.string().min(1).max(MAX_LABEL_LENGTH).describe("What it is for"),
  user: userName.optional().describe("The caller unless given"),
  expiresAt: time.max(LAST_TIME).nullable().optional().describe("Epoch milliseconds. Never, unless given"),
});

export const tokensRouter = router({
  list: restProcedure(TAG, "GET /tokens", "List API tokens, or console sessions")
    .calls("listTokens")
    .input(
      searchRequest("a label, user or id")
        .extend({ user: userName.optional(), kind: token.shape.kind.default("api") })
        .prefault({}),
    )
    .output(countedPageOf(token))
    .query(({ ctx, input }) => ctx.admin.listTokens(input)),

  create: restProcedure(
    TAG,
    "POST /tokens",
    "Create an API token",
    "It may do what its user may. One that is made with a token expires no later than that token.",
  )
    .calls("createToken")
    .input(createRequest.meta({ examples: [{ label: "Prometheus" }] }))
    .output(
      token.extend({ secret: z.string().describe("For `Authorization: Bearer`. It is shown only here") }),
    )
    .mutation(({ ctx, input }) => ctx.admin.createToken(input)),

  revoke: restProcedure(TAG, "DELETE /tokens/{id}", "Revoke a token, or end a console session")
    .calls("revokeToken")
    .input(z.strictObject({ id: z.string().min(1), dryRun }))
    .output(token.extend({ dryRun: z.boolean() }))
    .mutation(({ ctx, input }) => ctx.admin.revokeToken(input)),
});

import { z } from "zod";
import { ROLES } from "../../../engine/access/types";
import { CAPABILITIES } from "../../../engine/admin/gate/types";
import { noInput } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const TAG = "Account";

const account = z.object({
  user: z.string().nullable().describe("Null where no login is needed and none was given"),
  role: z.enum(ROLES).nullable(),
  capabilities: z.array(z.enum(CAPABILITIES)),
  expiresAt: z.number().nullable().describe("Of the token or session in use"),
  hasUsers: z.boolean(),
});

export const accountRouter = router({
  get: restProcedure(TAG, "GET /account", "Get who is calling, and what the role allows")
    .calls("getAccount")
    .input(noInput)
    .output(account)
    .query(({ ctx }) => ctx.admin.getAccount()),

  changePassword: restProcedure(
    TAG,
    "PUT /account/password",
    "Change one's own password",
    "Connections and console sessions of the old one end. API tokens go on working.",
  )
    .calls("changeOwnPassword")
    .input(z.strictObject({ current: z.string(), password: z.string() }))
    .output(z.object({ user: z.string() }))
    .mutation(({ ctx, input }) => ctx.admin.changeOwnPassword(input)),
});

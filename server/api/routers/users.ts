import { z } from "zod";
import { limits, role, rule, searchRequest, token, user, userName, warnings } from "../schemas/accounts";
import { countedPageOf, dryRun } from "../schemas/common";
import { restProcedure, router } from "../trpc";
import { importUsers } from "./files";

const TAG = "Users";

const userRef = z.strictObject({ name: userName });
const userFields = userRef.extend({ role: role.optional(), limits: limits.optional() });
const outcome = user.extend({ warnings });

const createRequest = userFields.extend({
  password: z.string().optional().describe("Without one, the user logs in only by token or certificate"),
  allowAll: z
    .boolean()
    .optional()
    .describe(
      "Also add rules for every resource: `read` for a viewer, and every action for a client or operator",
    ),
});

export const usersRouter = router({
  list: restProcedure(TAG, "GET /users", "List users")
    .calls("listUsers")
    .input(searchRequest("a name").extend({ role: role.optional() }).prefault({}))
    .output(countedPageOf(user))
    .query(({ ctx, input }) => ctx.admin.listUsers(input)),

  create: restProcedure(
    TAG,
    "POST /users",
    "Create a user",
    "The role is `client` unless given. The first user must be an admin with a password, and every listener asks for a login from then on. 409 if the name is taken.",
  )
    .calls("createUser")
    .input(
      createRequest.meta({
        examples: [{ name: "dana", password: "a long password", role: "viewer", allowAll: true }],
      }),
    )
    .output(outcome)
    .mutation(({ ctx, input }) => ctx.admin.createUser(input)),

  import: importUsers,

  get: restProcedure(TAG, "GET /users/{name}", "Get a user")
    .calls("getUser")
    .input(userRef)
    .output(user)
    .query(({ ctx, input }) => ctx.admin.getUser(input)),

  update: restProcedure(
    TAG,
    "PATCH /users/{name}",
    "Change a user's role, password or limits",
    "`limits` replaces all of them. A new password ends the connections and console sessions of the old one. 409 if no admin with a password would remain.",
  )
    .calls("updateUser")
    .input(userFields.extend({ password: z.string().nullable().optional().describe("Null takes it away") }))
    .output(outcome)
    .mutation(({ ctx, input }) => ctx.admin.updateUser(input)),

  delete: restProcedure(
    TAG,
    "DELETE /users/{name}",
    "Delete a user, with its tokens and the rules that name just it",
    "Its connections close. 409 for the last admin with a password.",
  )
    .calls("deleteUser")
    .input(userRef.extend({ dryRun }))
    .output(
      z.object({
        name: z.string(),
        dryRun: z.boolean(),
        removes: z.object({ tokens: z.array(token), rules: z.array(rule) }),
      }),
    )
    .mutation(({ ctx, input }) => ctx.admin.deleteUser(input)),
});

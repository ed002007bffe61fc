/** The console's login and logout, which set a cookie and so are no procedures. */
import { z } from "zod";
import { fromOutcome } from "../../engine/admin/calls";
import { sessionCookie } from "../http/session-cookie";
import { adminFor, getRuntime } from "../runtime";
import type { Answer } from "./answer";
import type { ApiRequest } from "./request";
import { readJsonObject } from "./request-input";
import { plainRoute } from "./route";

const MAX_LOGIN_BYTES = 16 * 1024;

const loginRequest = z.strictObject({ user: z.string(), password: z.string() });

function withCookie({ visitor }: ApiRequest, secret: string, lifeMs: number): Answer {
  return { status: 204, headers: { "set-cookie": sessionCookie(secret, lifeMs, visitor.isHttps) } };
}

/** The body holds its login. No other site's form can send that, since it must be JSON. */
export const loginRoute = plainRoute("POST /api/session", ["startSession"], async (_nobody, request) => {
  const { user, password } = loginRequest.parse(await readJsonObject(request, MAX_LOGIN_BYTES));
  const { address } = request.visitor;
  const credentials = {
    kind: "password",
    user,
    password: new TextEncoder().encode(password),
    isConsole: true,
  } as const;
  const claim = fromOutcome(await getRuntime().logIn(credentials, address));
  const { secret, expiresAt } = await adminFor({ claim, address, interface: "console" }).startSession();
  return withCookie(request, secret, expiresAt - Date.now());
});

export const logoutRoute = plainRoute("DELETE /api/session", ["endSession"], async (admin, request) => {
  await admin.endSession();
  return withCookie(request, "", 0);
});

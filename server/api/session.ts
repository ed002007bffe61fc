/** The console's login and logout, which set a cookie and so are no procedures. */
import { z } from "zod";
import { fromOutcome } from "../../engine/admin/calls";
import { sessionCookie } from "../http/session-cookie";
import { visitorOf } from "../http/visitor";
import { adminFor, getRuntime } from "../runtime";
import { readJsonObject } from "./request-input";
import { routeHandler } from "./route-handler";

const MAX_LOGIN_BYTES = 16 * 1024;

const loginRequest = z.strictObject({ user: z.string(), password: z.string() });

function withCookie(request: Request, secret: string, lifeMs: number): Response {
  const headers = { "set-cookie": sessionCookie(secret, lifeMs, visitorOf(request).isHttps) };
  return new Response(null, { status: 204, headers });
}

/** The body holds its login. No other site's form can send that, since it must be JSON. */
export const handleLogin = routeHandler(["startSession"], async (_nobody, request) => {
  const { user, password } = loginRequest.parse(await readJsonObject(request, MAX_LOGIN_BYTES));
  const { address } = visitorOf(request);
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

export const handleLogout = routeHandler(["endSession"], async (admin, request) => {
  await admin.endSession();
  return withCookie(request, "", 0);
});

/** Answers every path under `/api`, and `/metrics`. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { TRPCError } from "@trpc/server";
import type { Visitor } from "../http/login-wall";
import { type Answer, send } from "./answer";
import { errorAnswer } from "./errors";
import { PLAIN_ROUTES } from "./plain-routes";
import { ApiRequest } from "./request";
import { REST_ROUTES } from "./rest";
import { TRPC_ROUTES } from "./trpc-handler";

const patternOf = (path: string): RegExp =>
  new RegExp(`^${path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);

/** The first that fits is taken, so `/users/import` comes before `/users/{name}`. */
const ROUTES = [...TRPC_ROUTES, ...PLAIN_ROUTES, ...REST_ROUTES].map(({ method, path, handle }) => ({
  method,
  path,
  handle,
  pattern: patternOf(path),
}));

/** For a method that no call at the path has. */
function refuse(method: string, path: string): Answer {
  const atPath = ROUTES.filter(({ pattern }) => pattern.test(path));
  // As in OpenAPI, a path that is spelled out comes before one with a parameter.
  const exact = atPath.filter((route) => route.path === path);
  const allowed = (exact.length > 0 ? exact : atPath).map((route) => route.method);
  if (allowed.length === 0) {
    return errorAnswer(new TRPCError({ code: "NOT_FOUND", message: `No call at ${path}. See /api/docs.` }));
  }
  const allow = allowed.join(", ");
  if (method === "OPTIONS") return { status: 204, headers: { allow } };
  const message = `${path} takes ${allow}, not ${method}`;
  return errorAnswer(new TRPCError({ code: "METHOD_NOT_SUPPORTED", message }), { allow });
}

export async function answerTo(request: ApiRequest): Promise<Answer> {
  const method = request.method === "HEAD" ? "GET" : request.method;
  for (const route of ROUTES) {
    const match = route.method === method && route.pattern.exec(request.path);
    if (!match) continue;
    const params: Record<string, string> = {};
    for (const key in match.groups) params[key] = decodeURIComponent(match.groups[key] as string);
    request.params = params;
    return route.handle(request).catch((error: unknown) => errorAnswer(error));
  }
  return refuse(method, request.path);
}

export async function serveApi(
  incoming: IncomingMessage,
  response: ServerResponse,
  visitor: Visitor,
): Promise<void> {
  const request = new ApiRequest(incoming, response, visitor);
  await send(request, response, await answerTo(request));
}

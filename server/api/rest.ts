/**
 * Serves each procedure that has a route as a REST call. trpc-to-openapi's own handler is not used: it leaves
 * paths encoded, reads `?dryRun=false` as true, ignores the query of a PATCH and loosens the schemas it touches.
 */

import { type AnyTRPCProcedure, callTRPCProcedure, TRPCError } from "@trpc/server";
import type { z } from "zod";
import { BrokerError } from "../../engine/common/errors";
import { callerOf } from "./caller";
import { errorResponse } from "./errors";
import { readJsonObject, typedParameters, uniqueFields } from "./request-input";
import { appRouter } from "./router";
import { STREAMING_ROUTES } from "./streaming-routes";
import { createContext, type Meta } from "./trpc";

export const REST_PREFIX = "/api/v1";

interface Route {
  readonly method: string;
  readonly path: string;
  readonly pattern: RegExp;
  readonly procedurePath: string;
  readonly type: "query" | "mutation" | "subscription";
  readonly input: z.ZodType;
  readonly startsJob: boolean;
  readonly calls: NonNullable<Meta["calls"]>;
}

const patternOf = (path: string): RegExp =>
  new RegExp(`^${REST_PREFIX}${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);

const procedures = appRouter._def.procedures as unknown as Record<string, AnyTRPCProcedure>;

export const routes = Object.entries(procedures).flatMap(([procedurePath, { _def: definition }]): Route[] => {
  const { openapi: route, startsJob = false, calls = [] } = (definition.meta ?? {}) as Meta;
  if (!route) return [];
  const pattern = patternOf(route.path);
  const input = definition.inputs[0] as z.ZodType;
  return [
    {
      method: route.method,
      path: route.path,
      pattern,
      procedurePath,
      type: definition.type,
      input,
      startsJob,
      calls,
    },
  ];
});

async function readInput(request: Request, url: URL, route: Route): Promise<unknown> {
  const inPath = Object.entries(route.pattern.exec(url.pathname)?.groups ?? {}).map(
    ([key, text]): [string, string] => [key, decodeURIComponent(text)],
  );
  const body = await readJsonObject(request);
  if ("name" in body && inPath.some(([key]) => key === "name")) {
    throw new BrokerError(
      "INVALID_ARGUMENT",
      route.path.startsWith("/topics")
        ? "name: the path names the topic, and a topic cannot be renamed"
        : "name: the path gives it",
    );
  }
  return uniqueFields([
    ...typedParameters([...inPath, ...url.searchParams], route.input),
    ...Object.entries(body),
  ]);
}

/** For a method that no call at the path has. */
function refuse(method: string, path: string): Response {
  const atPath = [...routes, ...STREAMING_ROUTES].filter((route) => patternOf(route.path).test(path));
  // As in OpenAPI, a path that is spelled out comes before one with a parameter.
  const exact = atPath.filter((route) => REST_PREFIX + route.path === path);
  const allowed = (exact.length > 0 ? exact : atPath).map((route) => route.method);
  if (allowed.length === 0) {
    return errorResponse(new TRPCError({ code: "NOT_FOUND", message: `No call at ${path}. See /api/docs.` }));
  }
  const allow = allowed.join(", ");
  if (method === "OPTIONS") return new Response(null, { status: 204, headers: { allow } });
  const message = `${path} takes ${allow}, not ${method}`;
  return errorResponse(new TRPCError({ code: "METHOD_NOT_SUPPORTED", message }), { allow });
}

export async function handleRest(request: Request): Promise<Response> {
  const url = new URL(request.url);
  const method = request.method === "HEAD" ? "GET" : request.method;
  const route = routes.find((each) => each.method === method && each.pattern.test(url.pathname));
  if (!route) return refuse(method, url.pathname);
  try {
    const input = await readInput(request, url, route);
    const result: unknown = await callTRPCProcedure({
      router: appRouter,
      path: route.procedurePath,
      type: route.type,
      ctx: createContext(callerOf(request, "rest")),
      getRawInput: async () => input,
      signal: request.signal,
      batchIndex: 0,
    });
    const accepted = route.startsJob && (result as { jobId: string | null }).jobId !== null;
    return Response.json(result, { status: accepted ? 202 : 200 });
  } catch (error) {
    return errorResponse(error);
  }
}

/**
 * Serves each procedure that has a route as a REST call. trpc-to-openapi's own handler is not used: it leaves
 * paths encoded, reads `?dryRun=false` as true, ignores the query of a PATCH and loosens the schemas it touches.
 */
import type { AnyTRPCProcedure } from "@trpc/server";
import type { z } from "zod";
import { BrokerError } from "../../engine/common/errors";
import { type Answer, jsonAnswer } from "./answer";
import type { ApiRequest } from "./request";
import { readJsonObject, typedParameters, uniqueFields } from "./request-input";
import { REST_PREFIX, type Route } from "./route";
import { procedures } from "./router";
import { createContext, type Meta } from "./trpc";

interface RestRoute extends Route {
  readonly procedurePath: string;
  readonly startsJob: boolean;
}

async function readInput(request: ApiRequest, schema: z.ZodType): Promise<unknown> {
  const body = await readJsonObject(request);
  if ("name" in body && "name" in request.params) {
    throw new BrokerError(
      "INVALID_ARGUMENT",
      request.path.startsWith(`${REST_PREFIX}/topics`)
        ? "name: the path names the topic, and a topic cannot be renamed"
        : "name: the path gives it",
    );
  }
  return uniqueFields([
    ...typedParameters([...Object.entries(request.params), ...request.query], schema),
    ...Object.entries(body),
  ]);
}

function routeOf(procedurePath: string, procedure: AnyTRPCProcedure): RestRoute | [] {
  const { meta = {}, inputs, type } = procedure._def;
  const { openapi, startsJob = false, calls = [] } = meta as Meta;
  if (!openapi) return [];

  async function handle(request: ApiRequest): Promise<Answer> {
    const input = await readInput(request, inputs[0] as z.ZodType);
    const result: unknown = await procedure({
      path: procedurePath,
      type,
      ctx: createContext(request.callerVia("rest")),
      getRawInput: async () => input,
      // Each is one call of the engine, which nothing takes back.
      signal: undefined,
      batchIndex: 0,
    });
    const accepted = startsJob && (result as { jobId: string | null }).jobId !== null;
    return jsonAnswer(result, accepted ? 202 : 200);
  }

  return {
    method: openapi.method,
    path: REST_PREFIX + openapi.path,
    calls,
    handle,
    procedurePath,
    startsJob,
  };
}

export const REST_ROUTES = [...procedures].flatMap((entry) => routeOf(...entry));

import { initTRPC } from "@trpc/server";
import type { OpenApiMeta } from "trpc-to-openapi";
import type { Admin } from "../../engine/admin/types";
import { admin, getRuntime } from "../runtime";
import { errorBody, toTrpcError } from "./errors";

export interface Context {
  readonly admin: Admin;
  readonly draining: AbortSignal;
}

export function createContext(): Context {
  return { admin, draining: getRuntime().draining };
}

const trpc = initTRPC
  .context<Context>()
  .meta<OpenApiMeta>()
  .create({
    // Keeps stack traces out of responses.
    isDev: false,
    // `brokerCode` is the `code` that REST gives.
    errorFormatter: ({ shape, error }) => ({
      ...shape,
      data: { ...shape.data, brokerCode: errorBody(error).code },
    }),
    sse: { client: { reconnectAfterInactivityMs: 5000 } },
  });

export const router = trpc.router;

export const procedure = trpc.procedure.use(async ({ next }) => {
  const result = await next();
  if (!result.ok) throw toTrpcError(result.error);
  return result;
});

type Route = NonNullable<OpenApiMeta["openapi"]>;

/** A procedure that is also a REST call, listed under `tag` in the reference. */
export function restProcedure(
  tag: string,
  route: `${Route["method"]} /${string}`,
  summary: string,
  description?: string,
): typeof procedure {
  const [method, path] = route.split(" ") as [Route["method"], Route["path"]];
  return procedure.meta({
    openapi: { method, path, summary, description, tags: [tag], protect: false, errorResponses: [] },
  });
}

/** One that begins long work. REST answers 202 when the result has a `jobId`, which a dry run's has not. */
export function jobProcedure(...route: Parameters<typeof restProcedure>): typeof procedure {
  return restProcedure(...route).meta({ startsJob: true });
}

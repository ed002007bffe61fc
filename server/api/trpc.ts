import { initTRPC } from "@trpc/server";
import type { OpenApiMeta } from "trpc-to-openapi";
import type { Caller } from "../../engine/admin/gate/types";
import type { Admin } from "../../engine/admin/types";
import { adminFor, getRuntime } from "../runtime";
import { errorBody, toTrpcError } from "./errors";

export interface Context {
  readonly caller: Caller;
  readonly draining: AbortSignal;
}

export function createContext(caller: Caller): Context {
  return { caller, draining: getRuntime().draining };
}

export type Meta = OpenApiMeta<{
  startsJob?: boolean;
  /** The admin methods that it calls, whose permissions are its own. None means that it needs no login. */
  calls?: readonly (keyof Admin)[];
}>;

const trpc = initTRPC
  .context<Context>()
  .meta<Meta>()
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

const base = trpc.procedure.use(async ({ next }) => {
  const result = await next();
  if (!result.ok) throw toTrpcError(result.error);
  return result;
});

/** A procedure cannot be built, and cannot reach the engine, until it has said what it calls. */
function undeclared(meta: Meta) {
  return {
    calls: <Method extends keyof Admin>(...calls: [Method, ...Method[]]) =>
      base
        .meta({ ...meta, calls })
        .use(({ ctx, next }) => next({ ctx: { admin: adminFor(ctx.caller) as Pick<Admin, Method> } })),
    needsNoLogin: () => base.meta({ ...meta, calls: [] }),
  };
}

export const procedure = undeclared({});

type Route = NonNullable<OpenApiMeta["openapi"]>;
type RestCall = [tag: string, route: `${Route["method"]} /${string}`, summary: string, description?: string];

function routeOf(...[tag, route, summary, description]: RestCall): Route {
  const [method, path] = route.split(" ") as [Route["method"], Route["path"]];
  return { method, path, summary, description, tags: [tag], protect: false, errorResponses: [] };
}

/** A procedure that is also a REST call, listed under `tag` in the reference. */
export function restProcedure(...call: RestCall): typeof procedure {
  return undeclared({ openapi: routeOf(...call) });
}

/** One that begins long work. REST answers 202 when the result has a `jobId`, which a dry run's has not. */
export function jobProcedure(...call: RestCall): typeof procedure {
  return undeclared({ openapi: routeOf(...call), startsJob: true });
}

import type { Admin } from "../../engine/admin/types";
import { adminFor } from "../runtime";
import { callerOf } from "./caller";
import { errorResponse } from "./errors";

export interface RouteHandler<Route = unknown> {
  (request: Request, route: Route): Promise<Response>;
  /** As of a procedure: the admin methods whose permissions are its own. */
  readonly calls: readonly (keyof Admin)[];
}

/** For a route that cannot be a procedure. It reaches the engine through the methods that it declares. */
export function routeHandler<Method extends keyof Admin, Route = unknown>(
  calls: readonly [Method, ...Method[]],
  handle: (admin: Pick<Admin, Method>, request: Request, route: Route) => Promise<Response>,
): RouteHandler<Route> {
  const handler = (request: Request, route: Route): Promise<Response> =>
    handle(adminFor(callerOf(request, "rest")), request, route).catch((error) => errorResponse(error));
  return Object.assign(handler, { calls });
}

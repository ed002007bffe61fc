import type { Admin } from "../../engine/admin/types";
import { adminFor } from "../runtime";
import type { Answer } from "./answer";
import type { ApiRequest } from "./request";

export const REST_PREFIX = "/api/v1";

export interface Route {
  readonly method: string;
  /** Such as `/api/v1/topics/{name}`. */
  readonly path: string;
  /** As of a procedure: the admin methods whose permissions are its own. */
  readonly calls: readonly (keyof Admin)[];
  /** What it throws goes to `errorAnswer`. */
  handle(request: ApiRequest): Promise<Answer>;
}

/** For a call that cannot be a procedure. It reaches the engine through the methods that it declares. */
export function plainRoute<Method extends keyof Admin>(
  route: `${"GET" | "POST" | "DELETE"} /${string}`,
  calls: readonly [Method, ...Method[]],
  handle: (admin: Pick<Admin, Method>, request: ApiRequest) => Promise<Answer>,
): Route {
  const [method, path] = route.split(" ") as [string, string];
  return { method, path, calls, handle: (request) => handle(adminFor(request.callerVia("rest")), request) };
}

/** Of a route that has `{name}` in its path. */
export const nameIn = ({ params }: ApiRequest): string => params.name as string;

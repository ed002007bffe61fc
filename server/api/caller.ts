/** The HTTP listener finds out who sends a request. It tells the route handlers in a header that it always sets. */
import type { Caller } from "../../engine/admin/gate/types";

export function callerOf(_request: Request, api: "trpc" | "rest"): Caller {
  return { claim: { protocol: "http", user: null }, interface: api, address: "" };
}

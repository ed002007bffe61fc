import type { Caller } from "../../engine/admin/gate/types";
import { visitorOf } from "../http/visitor";

export function callerOf(request: Request, api: "trpc" | "rest"): Caller {
  const { claim, address, isConsole } = visitorOf(request);
  return { claim, address, interface: isConsole ? "console" : api };
}

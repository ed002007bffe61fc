/** How the API's routes and procedures reach the node around them. */
import { type AdminCall, remoteAdmin } from "../engine/admin/calls";
import type { Caller } from "../engine/admin/gate/types";
import type { Admin } from "../engine/admin/types";
import type { Logger } from "../engine/common/logger";
import type { LoginEngine } from "./http/login-cache";

export interface Runtime {
  readonly call: AdminCall;
  readonly logIn: LoginEngine["logIn"];
  /** Empty when the node takes traffic. */
  readonly unreadyReasons: () => Promise<string[]>;
  readonly logger: Logger;
  /** Aborts when the node starts to shut down. */
  readonly draining: AbortSignal;
}

let runtime: Runtime | undefined;

export function installRuntime(installed: Runtime): void {
  runtime = installed;
}

export function getRuntime(): Runtime {
  if (!runtime) throw new Error("No engine runs in this process");
  return runtime;
}

/** The engine, for routes and procedures. Its methods reject with `BrokerError`. */
export const adminFor = (caller: Caller): Admin => remoteAdmin(getRuntime().call, caller);

/** How code that Next bundles reaches the process around it. The two share no modules, only `globalThis`. */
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

const RUNTIME = Symbol.for("braidmq.runtime");
const holder = globalThis as { [RUNTIME]?: Runtime };

export function installRuntime(runtime: Runtime): void {
  holder[RUNTIME] = runtime;
}

export function getRuntime(): Runtime {
  const runtime = holder[RUNTIME];
  if (!runtime)
    throw new Error("No engine runs in this process. Start it with `npm start` or `npm run dev`.");
  return runtime;
}

/** The engine, for route handlers. Its methods reject with `BrokerError`. */
export const adminFor = (caller: Caller): Admin => remoteAdmin(getRuntime().call, caller);

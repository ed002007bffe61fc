/** Carries `Admin` between threads. An error loses its class and code on the way, so it travels as data. */
import { BrokerError, type ErrorCode } from "../common/errors";
import type { Caller } from "./gate/types";
import type { Admin } from "./types";

export type Outcome<Value> =
  { value: Value } | { error: { code: ErrorCode; message: string; retryAfterMs?: number } };
export type AdminCall = (method: keyof Admin, request: unknown, caller: Caller) => Promise<Outcome<unknown>>;

export async function toOutcome<Value>(work: () => Promise<Value>): Promise<Outcome<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
    const { code, message, retryAfterMs } = error;
    return { error: retryAfterMs === undefined ? { code, message } : { code, message, retryAfterMs } };
  }
}

export function fromOutcome<Value>(outcome: Outcome<Value>): Value {
  if ("error" in outcome) throw new BrokerError(outcome.error.code, outcome.error.message, outcome.error);
  return outcome.value;
}

export function remoteAdmin(call: AdminCall, caller: Caller): Admin {
  return new Proxy({} as Admin, {
    get: (_target, method: keyof Admin | "then") =>
      // With a `then`, the proxy would pass for a promise.
      method === "then"
        ? undefined
        : async (request: unknown) => fromOutcome(await call(method, request, caller)),
  });
}

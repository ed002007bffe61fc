/** Which failures pass when a partition has a leader again, and waiting for that. */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, type ErrorCode } from "../../common/errors";
import { labelOf } from "../partition-reads";
import type { Partition } from "../types";

const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 200;

const REFUSALS: readonly ErrorCode[] = ["LEADER_NOT_READY", "NOT_ENOUGH_REPLICAS", "NODE_UNREACHABLE"];
const SILENCES: readonly ErrorCode[] = ["NODE_UNREACHABLE", "OUTCOME_UNKNOWN", "NOT_LEADER"];

const isOneOf = (codes: readonly ErrorCode[], error: unknown): error is BrokerError =>
  error instanceof BrokerError && codes.includes(error.code);

/** It passes, and nothing can have been stored. */
export const isRefusal = (error: unknown): boolean => isOneOf(REFUSALS, error);

/** No answer came, or none that tells what became of the request. */
export const isSilence = (error: unknown): error is BrokerError => isOneOf(SILENCES, error);

/** Tries again after each failure that passes, and after which nothing can have been stored. */
export async function rideOutFailover<Result>(
  patienceMs: number,
  attempt: () => Promise<Result>,
): Promise<Result> {
  const deadline = performance.now() + patienceMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isRefusal(error) || performance.now() >= deadline) throw error;
    }
    await sleep(pauseMs);
  }
}

/** A read stores nothing, so it can be tried again whatever became of it. */
export function asReadFailure(partition: Partition, error: unknown): unknown {
  if (!isSilence(error)) return error;
  return new BrokerError("LEADER_NOT_READY", `${labelOf(partition)} cannot be read now: ${error.message}`);
}

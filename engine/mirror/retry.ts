import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../common/errors";
import { KeyTaken } from "./bucket/types";

const TRIES = 4;
const FIRST_PAUSE_MS = 50;

/** Rides out the odd failed request. An outage is the caller's to wait for. */
export async function withRetries<Result>(
  call: () => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (tries === TRIES || signal?.aborted || error instanceof KeyTaken || error instanceof BrokerError)
        throw error;
      await sleep(FIRST_PAUSE_MS * 3 ** (tries - 1) * (0.5 + Math.random()), undefined, { signal });
    }
  }
}

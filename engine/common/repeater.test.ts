import { expect, test, vi } from "vitest";
import { BrokerError } from "./errors";
import { silentLogger } from "./logger";
import { Repeater } from "./repeater";

test("a job goes on after a failure, which is logged as an error unless a failover explains it", async () => {
  const failures = [
    new BrokerError("LEADER_NOT_READY", "no leader"),
    new BrokerError("DATA_DAMAGED", "damage"),
    new BrokerError("OUTCOME_UNKNOWN", "no answer"),
    new TypeError("bug"),
  ];
  const logger = { ...silentLogger, error: vi.fn() };
  const job = async () => {
    if (failures.length > 0) throw failures.shift();
  };
  const repeater = new Repeater({ name: "job", pauseMs: 0, logger, job });
  await vi.waitUntil(() => failures.length === 0, 10_000);
  await repeater.stop();
  expect(logger.error.mock.calls.map(([{ error }]) => error)).toEqual(["damage", "bug"]);
});

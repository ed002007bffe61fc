import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type BrokerEnvironment, type LocalBroker, openBroker } from "../broker";
import { silentLogger } from "../common/logger";
import type { BrokerOptions } from "../types";

export type TestBrokerOptions = Partial<BrokerOptions> & BrokerEnvironment;
export type TestBroker = LocalBroker & { dataDir: string };

export const TEST_DEFAULTS = {
  nodeId: 1,
  memoryBudgetBytes: 256 * 1024 * 1024,
  defaultPartitions: 1,
  minFreeDiskBytes: 0,
  logger: silentLogger,
  traffic: { onCommitted() {}, onTopicDeleted() {} },
};

/** Removed when the test ends, after whatever was opened in it has closed. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "braidmq-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** To restart one, close it and pass its `dataDir`. */
export async function openTestBroker(overrides: TestBrokerOptions = {}): Promise<TestBroker> {
  const dataDir = overrides.dataDir ?? temporaryFolder();
  const broker = await openBroker({ ...TEST_DEFAULTS, ...overrides, dataDir });
  onTestFinished(() => broker.close());
  return { ...broker, dataDir };
}

export async function restart(broker: TestBroker, overrides: TestBrokerOptions = {}): Promise<TestBroker> {
  await broker.close();
  return openTestBroker({ ...overrides, dataDir: broker.dataDir });
}

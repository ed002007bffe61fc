import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { silentLogger } from "../../common/logger";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { temporaryFolder } from "../../testing/broker";
import { filesIn } from "../../testing/folders";
import { batchOf, messagesIn } from "../../testing/messages";
import { createStorageContext } from "../files/context";
import { openStorage } from "../storage";

export const STAMP = { group: 7, epoch: 3, sequence: 1 };
export const SMALL_FILES = { flush: "always", segmentBytes: 2_048 } as const;

export function deleteIndexes(dataDir: string) {
  rmSync(join(dataDir, "kv-index"), { recursive: true, force: true });
  for (const name of filesIn(dataDir, /\.index$/)) rmSync(join(dataDir, name));
}

/** The three engines in a temporary folder, with small files and a clock that the test moves. */
export async function storageFixture({
  disk = undefined,
  memoryBudgetBytes = 2 ** 28,
  fileBytes = 4_096,
} = {}) {
  const dataDir = temporaryFolder();
  const warnings = [];
  const logger = { ...silentLogger, warn: (_, message) => warnings.push(message) };
  const open = () =>
    openStorage(createStorageContext({ dataDir, logger, disk, now: () => fixture.time }), {
      memoryBudgetBytes,
      minFreeDiskBytes: 0,
      kv: { fileBytes },
    });
  const fixture = {
    dataDir,
    warnings,
    time: 5_000,
    storage: undefined,
    log: (engine, id = 100, startOffset = 0) => fixture.storage.engines[engine].log(id, startOffset),
    async close() {
      const { storage } = fixture;
      fixture.storage = undefined;
      await storage?.close();
      storage?.context.openFiles.closeAll();
    },
    async reopen(whileClosed = (_dataDir) => {}) {
      await fixture.close();
      whileClosed(dataDir);
      fixture.storage = await open();
    },
  };
  await fixture.reopen();
  onTestFinished(() => fixture.close());
  return fixture;
}

export const append = (log, ...messages) => log.append(batchOf(messages), STAMP, SMALL_FILES);

/** Appends `count` batches of two records, whose values name their offsets. */
export function fill(log, count) {
  for (let step = 0; step < count; step++) append(log, `v${log.endOffset}`, `v${log.endOffset + 1}`);
}

export async function readLog(log, from = log.startOffset, maxBytes = 700) {
  const messages = [];
  for (let run = await log.read(from, maxBytes); run.length > 0; ) {
    messages.push(...(await messagesIn(run)));
    run = await log.read(endOffsetOf([...batchesIn(run)].at(-1)), maxBytes);
  }
  return messages;
}

export const offsetsIn = async (log, from?) => (await readLog(log, from)).map(({ offset }) => offset);
export const range = (from, to) => Array.from({ length: to - from }, (_, step) => from + step);

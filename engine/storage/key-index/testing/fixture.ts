import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { silentLogger } from "../../../common/logger";
import { buildBatch } from "../../../records/build-batch";
import { recordsOf } from "../../../records/read-records";
import { createStorageContext } from "../../files/context";
import { batchesOf } from "../../log-walk";
import { openStorage } from "../../storage";

/** One disk engine and the key index over it, in a folder that lasts as long as the test. */
export class IndexedStorage {
  readonly dataDir = mkdtempSync(join(tmpdir(), "braidmq-keys-"));
  storage;
  private sequence = 0;

  constructor(
    readonly engineName,
    private readonly fileBytes,
  ) {}

  static async open(engineName, fileBytes = 2 ** 30) {
    const opened = new IndexedStorage(engineName, fileBytes);
    await opened.restart();
    onTestFinished(() => opened.dispose());
    return opened;
  }

  get engine() {
    return this.storage.engines[this.engineName];
  }

  log(id = 1) {
    return this.engine.log(id, 0);
  }

  async restart(whileStopped = () => {}) {
    await this.close();
    whileStopped();
    const context = createStorageContext({ dataDir: this.dataDir, logger: silentLogger });
    const options = { memoryBudgetBytes: 0, minFreeDiskBytes: 0, kv: { fileBytes: this.fileBytes } };
    this.storage = await openStorage(context, options);
  }

  async append(logIds, records, compression = "none") {
    const logs = logIds.map((id) => this.log(id));
    const stamps = logs.map(() => ({ group: 1, epoch: 1, sequence: ++this.sequence }));
    const options = { flush: "always", segmentBytes: this.fileBytes };
    this.engine.appendToMany(logs, buildBatch(records, { compression }), stamps, options);
    await Promise.all(logs.map((log) => log.progress.sync()));
  }

  find(logId, field, text, range = { start: 0, end: this.log(logId).endOffset }) {
    return this.storage.keyIndex.find(
      this.engineName,
      this.log(logId),
      { field, bytes: Buffer.from(text) },
      range,
    );
  }

  async recordsIn(logId, stretches) {
    const byOffset = new Map();
    for (const { start, end } of stretches) {
      for await (const batch of batchesOf(this.log(logId), start, end)) {
        for (const record of await recordsOf(batch)) byOffset.set(record.offset, record);
      }
    }
    return [...byOffset.values()];
  }

  files(extension) {
    return readdirSync(this.dataDir, { recursive: true })
      .filter((name) => new RegExp(`\\d{20}\\.${extension}$`).test(name))
      .map((name) => join(this.dataDir, name))
      .sort();
  }

  async dispose() {
    await this.close();
    rmSync(this.dataDir, { recursive: true, force: true });
  }

  private async close() {
    await this.storage?.close();
    this.storage?.context.openFiles.closeAll();
    this.storage = undefined;
  }
}

export function record(key, headers = {}, valueBytes = 100) {
  return {
    key: key === null ? null : Buffer.from(key),
    value: Buffer.alloc(valueBytes),
    headers: Object.entries(headers).map(([name, text]) => ({ key: name, value: Buffer.from(text) })),
    timestamp: 1,
  };
}

export function flipByte(path, position) {
  const bytes = readFileSync(path);
  bytes[position % bytes.length] ^= 0x10;
  writeFileSync(path, bytes);
}

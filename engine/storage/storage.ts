import { DiskGuard } from "./disk-guard";
import type { StorageContext } from "./files/context";
import { FileKeyIndex } from "./key-index";
import { KvEngine, type KvOptions } from "./kv/kv-engine";
import { MemoryEngine } from "./memory/memory-engine";
import { SegmentEngine } from "./segment/segment-engine";

export interface StorageOptions {
  readonly memoryBudgetBytes: number;
  readonly minFreeDiskBytes: number;
  readonly kv?: KvOptions;
}

/** The three engines over one data folder. */
export interface Storage {
  readonly context: StorageContext;
  readonly engines: { readonly memory: MemoryEngine; readonly kv: KvEngine; readonly segment: SegmentEngine };
  readonly diskGuard: DiskGuard;
  readonly keyIndex: FileKeyIndex;
  close(): Promise<void>;
}

export async function openStorage(context: StorageContext, options: StorageOptions): Promise<Storage> {
  const segment = await SegmentEngine.open(context);
  const kv = await KvEngine.open(context, options.kv);
  const engines = { memory: new MemoryEngine(options.memoryBudgetBytes, context.now), kv, segment };
  const diskGuard = new DiskGuard(context, options.minFreeDiskBytes);
  await diskGuard.measure();
  const keyIndex = new FileKeyIndex({ context, sources: { kv, segment }, isDiskFull: () => diskGuard.full });
  return {
    context,
    engines,
    diskGuard,
    keyIndex,
    async close() {
      context.health.shuttingDown = true;
      await keyIndex.close();
      await diskGuard.stop();
      await Promise.all(Object.values(engines).map((engine) => engine.close()));
    },
  };
}

import { IdMap } from "../../common/id-map";
import { appendToEach } from "../log-walk";
import type { Log, StorageEngine } from "../types";
import { ChunkMemory } from "./chunk-memory";
import { MemoryBudget } from "./memory-budget";
import { MemoryLog, type MemoryLogHost } from "./memory-log";
import { SLAB_BYTES, SlabStock } from "./slab-stock";

/** Below this, slabs that are made ready ahead would be much of what the engine takes. */
const GROWING_FROM_BYTES = 16 * SLAB_BYTES;

export class MemoryEngine implements StorageEngine, MemoryLogHost {
  readonly name = "memory";
  readonly budget: MemoryBudget;
  readonly memory = new ChunkMemory(new SlabStock(() => this.isGrowing));
  readonly appendToMany = appendToEach;
  private readonly logs = new IdMap<MemoryLog>();

  constructor(
    budgetBytes: number,
    readonly now: () => number,
  ) {
    this.budget = new MemoryBudget(budgetBytes);
  }

  get usedBytes(): number {
    return this.budget.usedBytes;
  }

  /** Once the budget is full, the memory of evicted chunks comes back. */
  private get isGrowing(): boolean {
    const { usedBytes, limitBytes } = this.budget;
    return usedBytes > GROWING_FROM_BYTES && usedBytes + 2 * SLAB_BYTES < limitBytes;
  }

  log(id: number, startOffset: number, owner?: object): Log {
    let log = this.logs.get(id);
    if (!log) {
      log = new MemoryLog(this, id, startOffset, owner);
      this.logs.set(id, log);
    }
    return log;
  }

  logIds(): Iterable<number> {
    return this.logs.keys();
  }

  onRemoved(logId: number): void {
    this.logs.delete(logId);
  }

  async close(): Promise<void> {
    this.logs.clear();
  }
}

import { appendToEach } from "../log-walk";
import type { Log, StorageEngine } from "../types";
import { MemoryBudget } from "./memory-budget";
import { MemoryLog, type MemoryLogHost } from "./memory-log";

export class MemoryEngine implements StorageEngine, MemoryLogHost {
  readonly name = "memory";
  readonly budget: MemoryBudget;
  readonly appendToMany = appendToEach;
  private readonly logs = new Map<number, MemoryLog>();

  constructor(
    budgetBytes: number,
    readonly now: () => number,
  ) {
    this.budget = new MemoryBudget(budgetBytes);
  }

  get usedBytes(): number {
    return this.budget.usedBytes;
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

/** Lets the memory budget evict only what no one is owed, and makes room when what is owed fills it. */

import { within } from "../../common/patience";
import { forEachConcurrently } from "../../common/serial";
import type { Evictable, Keeper, MemoryBudget } from "../../storage/memory/memory-budget";
import type { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import type { OwnChanges } from "../own-changes";
import type { PartitionHost } from "../partition-host";
import { mayLeaveMemory } from "../policy";
import type { HeldBack } from "./held-back";
import type { Holders } from "./holders";

const LOGS_AT_ONCE = 64;
/** Appends go on while holders are asked, so what they have not answered for by then counts as held. */
const PATIENCE_MS = 250;
/** Asking about every kept log again takes at most this share of the time. */
const ASKING_SHARE = 0.1;
/** Room has to be made while this much of the budget is used, and that much of it by logs that cannot give way. */
const USED_SHARE = 0.9;
const HELD_SHARE = 0.75;
/** Shared evenly, so that a queue whose consumers keep up goes on beside one that is stuck. */
const ALLOWANCE_SHARE = 1 / 8;
/** Here even a topic that is about to switch holds its publishers back, since a cluster's catalog may be away. */
const FAR_OVER_SHARE = 1.5;

export class MemoryKeeper implements Keeper {
  private readonly budget: MemoryBudget;
  private readonly unasked = new Set<Evictable>();
  private asking: Promise<void> | undefined;
  private askAllAt = 0;
  private isDue = false;
  private isAnswerLate = false;

  constructor(
    private readonly host: PartitionHost,
    private readonly holders: Holders,
    private readonly heldBack: HeldBack,
    private readonly changes: OwnChanges,
    private readonly onTopicEmptied: (topic: TopicRow) => void,
  ) {
    this.budget = host.storage.engines.memory.budget;
    this.budget.keeper = this;
  }

  mayKeep(owner: object): boolean {
    return this.holders.mayKeep(LocalPartition.owning(this.host, owner).topic);
  }

  onEmptied(owner: object): void {
    this.onTopicEmptied(LocalPartition.owning(this.host, owner).topic);
  }

  onKept(log: Evictable): void {
    this.unasked.add(log);
    if (this.isDue) return;
    this.isDue = true;
    setImmediate(async () => {
      await this.decide();
      this.isDue = false;
      const [another] = this.unasked;
      if (another) this.onKept(another);
    });
  }

  /** Runs a few times a second, since holds move on. */
  async run(): Promise<void> {
    const startedAt = performance.now();
    if (startedAt < this.askAllAt || this.budget.kept.size === 0) return this.makeRoom();
    for (const log of this.budget.kept.keys()) this.unasked.add(log);
    await this.decide();
    this.askAllAt = startedAt + (performance.now() - startedAt) / ASKING_SHARE;
  }

  private async decide(): Promise<void> {
    this.asking ??= this.ask().finally(() => {
      this.asking = undefined;
      this.isAnswerLate = false;
    });
    this.isAnswerLate = !(await within(PATIENCE_MS, this.asking));
    this.makeRoom();
  }

  private async ask(): Promise<void> {
    const logs = [...this.unasked];
    this.unasked.clear();
    await forEachConcurrently(logs, Math.min(logs.length, LOGS_AT_ONCE), async (log) => {
      const partition = this.partitionOf(log);
      const isGone = log.costBytes === 0 || partition.isDeleted;
      this.budget.settle(log, isGone ? Number.POSITIVE_INFINITY : await this.holders.heldFrom(partition));
    });
    this.budget.enforce();
  }

  private makeRoom(): void {
    const full = new Set<number>();
    const isFarOver = this.budget.usedBytes > this.budget.limitBytes * FAR_OVER_SHARE;
    for (const topic of this.crowders()) {
      const mayLeave = mayLeaveMemory(topic.definition.placement);
      // After a failure the next round asks again.
      if (mayLeave) this.changes.make(topic, "overflowed").catch(() => {});
      if (!mayLeave || isFarOver) full.add(topic.id);
    }
    this.heldBack.claim(full);
  }

  /** The topics that must put no more into memory. */
  private *crowders(): Generator<TopicRow> {
    const { kept, usedBytes, limitBytes } = this.budget;
    if (usedBytes < limitBytes * USED_SHARE) return;
    const held: Evictable[] = [];
    for (const [log, { isHeld }] of kept) if (isHeld || this.isAnswerLate) held.push(log);
    if (held.reduce((sum, { costBytes }) => sum + costBytes, 0) < limitBytes * HELD_SHARE) return;
    for (const log of held) {
      if (log.costBytes <= (limitBytes * ALLOWANCE_SHARE) / held.length) continue;
      const { topic } = this.partitionOf(log);
      if (topic.storage.engine === "memory" && !topic.deleted) yield topic;
    }
  }

  private partitionOf({ owner }: Evictable): LocalPartition {
    return LocalPartition.owning(this.host, owner as object);
  }
}

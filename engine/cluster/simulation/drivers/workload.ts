/** Steady traffic, and the retention, eviction and compaction that go on beside it. */
import type { LocalPartition } from "../../../topics/local-partition";
import { CATALOG_GROUP } from "../../group-ids";
import { holdersOf } from "../../group-state";
import { imagesOf } from "../checks/holdings";
import type { Oracle } from "../checks/oracle";
import type { SimProcess } from "../world/sim-process";
import { partitionsOn, type World } from "../world/world";
import type { Clients } from "./clients";

type Action = (process: SimProcess, partition: LocalPartition) => unknown;

/** One batch in this many is made obsolete by the one after it. */
const OBSOLETE_EVERY = 3;

export class Workload {
  isRunning = true;
  private readonly onLeaders: Action[];
  private readonly onReplicas: Action[];

  constructor(
    private readonly world: World,
    private readonly oracle: Oracle,
    clients: Clients,
  ) {
    const { random, outside } = world.scheduler;
    const times = (count: number, action: Action): Action[] => Array.from({ length: count }, () => action);
    const burst: Action = (process, partition) =>
      Array.from({ length: 8 }, () => clients.produce(process, partition));
    const fanOut: Action = (process) =>
      clients.fanOut(
        process,
        Array.from(partitionsOn(process)).filter(({ id }) => id !== CATALOG_GROUP && random.chance(0.7)),
      );
    this.onLeaders = [
      ...times(random.pick([0, 3]), fanOut),
      ...times(12, clients.produce.bind(clients)),
      ...times(random.pick([0, 6]), clients.produceIdempotently.bind(clients)),
      ...times(6, clients.read.bind(clients)),
      ...times(random.below(2), burst),
      ...times(random.below(2), this.dropHead.bind(this)),
    ];
    this.onReplicas = [
      ...times(2, (_, copy) => oracle.audit(copy)),
      ...times(random.pick([0, 2]), this.compact.bind(this)),
      ...times(random.pick([0, 0, 1]), this.evict.bind(this)),
    ];
    const pauseMs = random.pick([30, 60, 200]);
    const next = (): void => {
      if (!this.isRunning) return;
      this.step();
      outside.after(random.below(2 * pauseMs), next);
    };
    next();
  }

  private step(): void {
    const { random } = this.world.scheduler;
    const wantsLeader = random.chance(0.8);
    const choices = this.world.processes
      .filter(({ actor }) => actor.isRunning)
      .flatMap((process) => Array.from(partitionsOn(process), (partition) => ({ process, partition })))
      .filter(({ partition }) => partition.id !== CATALOG_GROUP)
      .filter(({ partition }) => (wantsLeader ? partition.role !== "other" : partition.endOffset > 0));
    if (choices.length === 0) return;
    const { process, partition } = random.pick(choices);
    void random.pick(wantsLeader ? this.onLeaders : this.onReplicas)(process, partition);
  }

  private async dropHead(process: SimProcess, partition: LocalPartition): Promise<void> {
    const { oracle, world } = this;
    const committed = oracle.audit(partition);
    if (committed.length === 0) return;
    // It may lie inside a batch.
    const offset = world.scheduler.random.pick(committed).endOffset - world.scheduler.random.below(2);
    world.scheduler.trace(() => `n${process.nodeId} deletes partition ${partition.id} before ${offset}`);
    const ledger = oracle.ledgerOf(partition);
    for (const batch of committed) if (batch.endOffset <= offset) ledger?.release(batch);
    const deleting = partition.deleteBefore(offset).then(() => {
      if (ledger) ledger.deletedBefore = Math.max(ledger.deletedBefore, offset);
    });
    await process.ask(`a deletion in partition ${partition.id}`, deleting);
  }

  /** As a node's memory budget does: the oldest of a `memory` span, committed or not, and on this replica alone. */
  private evict(process: SimProcess, partition: LocalPartition): void {
    const { oracle, world } = this;
    const image = imagesOf(partition).find(
      ({ engine, batches }) => engine === "memory" && batches.length > 0,
    );
    const evicted = image?.batches.slice(0, 1 + world.scheduler.random.below(4)) ?? [];
    const offset = evicted.at(-1)?.endOffset;
    if (offset === undefined) return;
    world.scheduler.trace(() => `n${process.nodeId} evicts partition ${partition.id} before ${offset}`);
    oracle.audit(partition);
    for (const batch of evicted) oracle.ledgerOf(partition)?.release(batch);
    image?.dropHead(offset);
  }

  /** Each replica does it for itself. The newest batch goes as a tombstone does, only while the ISR is whole. */
  private async compact(process: SimProcess, partition: LocalPartition): Promise<void> {
    const { oracle, world } = this;
    const pass = async (): Promise<void> => {
      const { replicaState, spans, progress } = partition;
      const isWhole = holdersOf(replicaState).length === replicaState.isr.length;
      const obsolete = oracle
        .audit(partition)
        .slice(0, isWhole ? undefined : -1)
        .filter(({ value }) => value % OBSOLETE_EVERY === 0);
      if (obsolete.length === 0) return;
      await progress.sync();
      const offsets = obsolete.map(({ baseOffset }) => baseOffset);
      world.scheduler.trace(() => `n${process.nodeId} compacts ${offsets} of partition ${partition.id}`);
      for (const batch of obsolete) oracle.ledgerOf(partition)?.release(batch);
      for (const { log, startOffset, endOffset } of spans) {
        await log.rewrite(startOffset, endOffset, (bytes) =>
          obsolete.some((batch) => batch.bytes === bytes) ? undefined : bytes,
        );
      }
    };
    await process.ask(
      `a compaction of partition ${partition.id}`,
      process.host.upkeep.run(partition.id, pass),
    );
  }
}

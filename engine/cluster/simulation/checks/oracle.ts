/**
 * Watches the whole cluster, and knows what each failure may cost. A committed batch is owed by every replica in
 * the ISR or eligible, and only an election can write it off, if its winner lacks it:
 *
 *   memory    when no safe replica's process had a lease, so that a restarted one had to be elected
 *   interval  the same, if that one had a power cut too. Only then may an offset come again
 *   always    when an operator forces it, which this one does only after every safe replica's disk is wiped
 */
import type { LocalPartition } from "../../../topics/local-partition";
import { type GroupState, NO_LEADER } from "../../group-state";
import type { StoredBatch } from "../world/log-image";
import type { Machine } from "../world/machine";
import type { EtcdObserver } from "../world/sim-etcd";
import type { World } from "../world/world";
import { batchesOf, describeBatch, holds, imagesOn, syncedImagesOn } from "./holdings";
import { type Durability, type LossEpochs, PartitionLedger } from "./partition-ledger";
import { Violation } from "./violation";

const NO_LOSS: LossEpochs = { memory: 0, interval: 0, always: 0 };
const SWEEP_MS = 1_000;

export const safeReplicasOf = ({ isr, eligible }: GroupState): number[] => [...isr, ...eligible];

/** A removed node's folder is refused, so it counts as gone. */
export const keepsFolder = ({ folder, nodeId, isRemoved }: Machine, { incarnations }: GroupState): boolean =>
  !isRemoved && (folder.since ?? Number.POSITIVE_INFINITY) <= (incarnations[nodeId] ?? -1);

export class Oracle implements EtcdObserver {
  private readonly ledgers = new Map<number, PartitionLedger>();
  private readonly doomedTopics = new Set<number>();
  private readonly lossEpochs = new Map<number, LossEpochs>();
  /** Groups that at some moment since their last write had no safe process with a lease. */
  private readonly orphaned = new Set<number>();

  constructor(private readonly world: World) {
    world.etcd.observer = this;
    world.scheduler.outside.every(SWEEP_MS, () => {
      for (const ledger of this.ledgers.values()) this.checkSafeReplicas(ledger, ledger.owed);
    });
  }

  /** Nothing once the deletion of its topic was asked for. */
  ledgerOf(partition: LocalPartition): PartitionLedger | undefined {
    if (this.doomedTopics.has(partition.topicId)) return undefined;
    const ledger: PartitionLedger =
      this.ledgers.get(partition.id) ??
      new PartitionLedger(partition, () => this.lossEpochs.get(this.groupIdOf(ledger)) ?? NO_LOSS);
    this.ledgers.set(partition.id, ledger);
    return ledger;
  }

  doom(topicId: number): void {
    this.doomedTopics.add(topicId);
    for (const ledger of this.ledgers.values())
      if (ledger.topicId === topicId) this.ledgers.delete(ledger.id);
  }

  onCommitted(partition: LocalPartition, batch: StoredBatch): void {
    const ledger = this.ledgerOf(partition);
    if (ledger?.record(batch)) this.checkSafeReplicas(ledger, [batch]);
  }

  /** Takes a replica at its word, and returns what it counts as committed. */
  audit(partition: LocalPartition): StoredBatch[] {
    if (!partition.knowsCommitted) return [];
    this.checkWatermark(partition);
    const { highWatermark } = partition;
    const committed = batchesOf(partition).filter(({ endOffset }) => endOffset <= highWatermark);
    for (const batch of committed) this.onCommitted(partition, batch);
    return committed;
  }

  checkWatermark(partition: LocalPartition): void {
    if (partition.role !== "leader") return;
    this.ledgerOf(partition)?.checkWatermark(partition.replicaState.leaderEpoch, partition.highWatermark);
  }

  onGroupWritten(before: GroupState | undefined, after: GroupState | undefined): void {
    if (!after) return;
    for (const nodes of [after.replicas, after.target ?? [], safeReplicasOf(after)]) {
      if (new Set(nodes).size < nodes.length)
        throw new Violation(`Group ${after.id} lists a node twice: ${nodes}`);
    }
    const ledgers = [...this.ledgers.values()].filter((ledger) => this.groupIdOf(ledger) === after.id);
    if (before) this.checkElection(before, after, ledgers);
    else this.inheritLosses(after);
    this.orphaned.delete(after.id);
    this.onNodeWritten();
    for (const ledger of ledgers) this.checkSafeReplicas(ledger, ledger.owed);
  }

  onNodeWritten(): void {
    const { groups, nodes } = this.world.etcd;
    for (const state of groups.values()) {
      const hasLease = (node: number): boolean =>
        nodes.get(node)?.presence?.incarnation === state.incarnations[node];
      if (!safeReplicasOf(state).some(hasLease)) this.orphaned.add(state.id);
    }
  }

  private groupIdOf({ id, sharedGroupId = id }: PartitionLedger): number {
    return this.world.etcd.groups.has(id) ? id : sharedGroupId;
  }

  private inheritLosses({ id, partition }: GroupState): void {
    const copies = this.world.processes.flatMap(({ store }) => (partition && store.find(partition)) ?? []);
    const sharedId = copies.find(({ firstEngine }) => firstEngine !== "segment")?.sharedGroupId;
    this.lossEpochs.set(id, this.lossEpochs.get(sharedId ?? id) ?? NO_LOSS);
  }

  private checkElection(before: GroupState, after: GroupState, ledgers: readonly PartitionLedger[]): void {
    const { id, leader, leaderEpoch } = after;
    const fail = (what: string): never => {
      throw new Violation(`Group ${id}: node ${leader} was elected in epoch ${leaderEpoch}, ${what}`);
    };
    if (leader === NO_LEADER) return;
    const isSameProcess = after.incarnations[leader] === before.incarnations[leader];
    if (leader === before.leader && isSameProcess) return;
    if (leaderEpoch <= before.leaderEpoch) fail("which is no new one");
    if (isSameProcess) return;

    const machine = this.world.machines.get(leader) as Machine;
    const lost: Durability[] = ["memory"];
    if (after.floor?.offset !== before.floor?.offset) lost.push("interval", "always");
    else if (!safeReplicasOf(before).includes(leader)) fail("and is no safe replica");
    else if (!this.orphaned.has(id)) fail("after a restart, while a process that was in sync had a lease");
    else if (machine.folder.lastPowerCut >= (before.incarnations[leader] as number)) lost.push("interval");
    const epochs = Object.fromEntries(lost.map((durability) => [durability, leaderEpoch]));
    this.lossEpochs.set(id, { ...(this.lossEpochs.get(id) ?? NO_LOSS), ...epochs });
    for (const ledger of ledgers) ledger.allowLoss(imagesOn(machine, ledger), lost);
  }

  private checkSafeReplicas(ledger: PartitionLedger, batches: Iterable<StoredBatch>): void {
    const state = this.world.etcd.groups.get(this.groupIdOf(ledger));
    if (!state) ledger.fail("its group is gone");
    for (const node of safeReplicasOf(state)) {
      const machine = this.world.machines.get(node) as Machine;
      if (machine.isRemoved && !state.floor)
        ledger.fail(`node ${node} was forgotten while it was a safe replica`);
      if (!keepsFolder(machine, state)) continue;
      const incarnation = state.incarnations[node] as number;
      const present = imagesOn(machine, ledger);
      const mustBeIn = {
        always: syncedImagesOn(machine, ledger),
        interval: machine.folder.lastPowerCut < incarnation ? present : undefined,
        memory: machine.process?.coordinator.incarnation === incarnation ? present : undefined,
      };
      for (const batch of batches) {
        const images = mustBeIn[ledger.durabilityOf(batch)];
        if (images && !holds(images, batch))
          ledger.fail(`node ${node} may be elected, and lacks the committed ${describeBatch(batch)}`);
      }
    }
  }
}

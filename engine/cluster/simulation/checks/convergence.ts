/** What must come about once the faults have stopped. Each function names the first thing that has not yet. */
import type { LocalPartition } from "../../../topics/local-partition";
import { CATALOG_GROUP } from "../../group-ids";
import type { GroupState } from "../../group-state";
import { replicaCountFor } from "../../placement";
import type { StoredBatch } from "../world/log-image";
import { describeGroup } from "../world/sim-etcd";
import type { SimProcess } from "../world/sim-process";
import { partitionsOn, type World } from "../world/world";
import { describeBatch, holds, imagesOf } from "./holdings";
import type { Oracle } from "./oracle";

export function findUnrest(world: World): string | undefined {
  const { etcd, members } = world;
  for (const { nodeId, process, folder } of members) {
    if (!process || !etcd.nodes.get(nodeId)?.presence) return `node ${nodeId} is down`;
    if (etcd.nodes.get(nodeId)?.status === "leaving") return `node ${nodeId} has not left`;
    if (folder.hasDamage) return `node ${nodeId} is still damaged`;
    if (!process.coordinator.isCurrent) return `node ${nodeId} is behind etcd`;
    const [waiter] = process.waiters;
    if (waiter) return `node ${nodeId} has not answered ${waiter.label}`;
    for (const { id, isSealed } of partitionsOn(process))
      if (isSealed) return `partition ${id} is still sealed`;
  }
  for (const state of etcd.groups.values()) {
    if (!isAtRest(world, state)) return `group ${state.id} is ${describeGroup(state)}`;
  }
  return undefined;
}

function isAtRest({ etcd, machines }: World, state: GroupState): boolean {
  const { id, leader, replicas, isr, target, handTo, wanted, incarnations } = state;
  const isInSync = (node: number): boolean =>
    isr.includes(node) && incarnations[node] === machines.get(node)?.process?.coordinator.incarnation;
  const role = machines.get(leader)?.process?.host.groups.leaderOf(id);
  return (
    target === undefined &&
    handTo === undefined &&
    replicas.length === replicaCountFor(wanted, etcd.nodes) &&
    replicas.length === isr.length &&
    replicas.every(isInSync) &&
    role?.isEstablished === true &&
    role.isQuiet &&
    !role.refusal
  );
}

/** For a cluster at rest. */
export function findDifference(world: World, oracle: Oracle): string | undefined {
  const processOf = (node: number): SimProcess => world.machines.get(node)?.process as SimProcess;
  const reference = processOf((world.etcd.groups.get(CATALOG_GROUP) as GroupState).leader);
  const topicsOn = ({ host }: SimProcess): string =>
    String([...host.catalog.state.topics.values()].map((row) => `${row.id} ${row.definition.json}`).sort());
  for (const process of world.processes) {
    if (topicsOn(process) !== topicsOn(reference)) return `node ${process.nodeId} has other topics`;
  }
  for (const name of partitionsOn(reference)) {
    const { leader, replicas } = name.replicaState;
    const led = processOf(leader).store.find(name) as LocalPartition;
    for (const { nodeId, store } of world.processes) {
      const copy = store.find(name) as LocalPartition;
      const difference = replicas.includes(nodeId)
        ? compare(oracle, led, copy)
        : copy.endOffset > 0 && "is no replica, and has kept its copy";
      if (difference) return `partition ${name.id} on node ${nodeId} ${difference}`;
    }
  }
  return undefined;
}

function compare(oracle: Oracle, leader: LocalPartition, copy: LocalPartition): string | undefined {
  const { endOffset, activeEngine } = leader;
  if (copy.endOffset !== endOffset) return `ends at ${copy.endOffset}, and its leader at ${endOffset}`;
  // An empty partition is not compared in a handshake. Its first batch brings the engine along.
  if (copy.activeEngine !== activeEngine && endOffset > 0)
    return `is on ${copy.activeEngine}, and its leader on ${activeEngine}`;
  if (!copy.knowsCommitted || copy.highWatermark !== endOffset)
    return `has committed ${copy.highWatermark} of ${endOffset}`;
  const ledger = oracle.ledgerOf(leader);
  const [ours, theirs] = [imagesOf(copy), imagesOf(leader)];
  // A restarted leader has lost `memory` batches that the others need not give up.
  const mayDiffer = (batch: StoredBatch): boolean =>
    !ledger || ledger.isReleased(batch) || (batch.engine === "memory" && !ledger.owes(batch));
  for (const batch of oracle.audit(copy)) {
    if (batch.endOffset <= (ledger?.deletedBefore ?? 0))
      return `has kept the deleted ${describeBatch(batch)}`;
    if (!holds(theirs, batch) && !mayDiffer(batch))
      return `has ${describeBatch(batch)}, which its leader lacks`;
  }
  const missing = oracle.audit(leader).find((batch) => !holds(ours, batch) && !mayDiffer(batch));
  return missing && `lacks ${describeBatch(missing)}`;
}

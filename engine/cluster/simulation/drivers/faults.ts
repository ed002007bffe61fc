/** All that goes wrong. Each fault strikes one machine, or around it, and ends by itself. */
import { CATALOG_GROUP } from "../../group-ids";
import { type GroupState, holdersOf } from "../../group-state";
import { holds, syncedImagesOn } from "../checks/holdings";
import { keepsFolder } from "../checks/oracle";
import type { Machine } from "../world/machine";
import { ETCD } from "../world/network";
import { partitionsOn, type World } from "../world/world";

/** Returns what ends it, if anything must. */
export type Fault = (world: World, machine: Machine, durationMs: number) => (() => void) | undefined;

const restartOf = (machine: Machine) => (): void => machine.start();

function crashOf(machines: readonly Machine[], isPowerCut: () => boolean): () => void {
  for (const machine of machines) machine.crash({ isPowerCut: isPowerCut() });
  return () => {
    for (const machine of machines) machine.start();
  };
}

export const FAULTS = {
  crash: (_, machine) => crashOf([machine], () => false),
  powerCut: (_, machine) => crashOf([machine], () => true),
  blackout: ({ members, scheduler }) => crashOf(members, () => scheduler.random.chance(0.5)),

  stop({ scheduler }, machine, durationMs) {
    void machine.stop().then(() => scheduler.outside.after(durationMs, restartOf(machine)));
    return undefined;
  },

  /** Only while the catalog is whole on three nodes, so that a copy of it is sure to be left. */
  wipe({ etcd, machines }, machine) {
    const catalog = etcd.groups.get(CATALOG_GROUP) as GroupState;
    const isSafe = (node: number): boolean => keepsFolder(machines.get(node) as Machine, catalog);
    if (catalog.replicas.length < 3 || !holdersOf(catalog).every(isSafe)) return undefined;
    machine.wipe();
    return restartOf(machine);
  },

  pause(_, { process }) {
    process?.actor.pause();
    return () => process?.actor.resume();
  },

  isolation: ({ network }, { nodeId }) => network.cut((from, to) => from === nodeId || to === nodeId),
  cutFromPeers: ({ network }, { nodeId }) =>
    network.cut((from, to) => (from === nodeId || to === nodeId) && from !== ETCD && to !== ETCD),
  cutFromEtcd: ({ network }, { nodeId }) =>
    network.cut((from, to) => (from === nodeId && to === ETCD) || (from === ETCD && to === nodeId)),

  oneWayCut({ network, scheduler, machines }, { nodeId }) {
    const other = scheduler.random.below(machines.size + 1);
    const [source, sink] = scheduler.random.chance(0.5) ? [nodeId, other] : [other, nodeId];
    return network.cut((from, to) => from === source && to === sink);
  },

  brokenLinks({ network, scheduler }) {
    for (const socket of [...network.sockets]) if (scheduler.random.chance(0.3)) socket.close();
    return undefined;
  },

  etcdOutage({ etcd }) {
    etcd.outages++;
    return () => void etcd.outages--;
  },

  slowEtcd({ etcd }) {
    etcd.slowdowns++;
    return () => void etcd.slowdowns--;
  },

  staleView({ scheduler }, { process }, durationMs) {
    if (process) process.coordinator.stalledUntilMs = scheduler.nowMs + durationMs;
    return undefined;
  },

  slowDisk({ scheduler }, { process }, durationMs) {
    if (process) process.storage.stalledUntilMs = scheduler.nowMs + durationMs;
    return undefined;
  },

  /** The file takes no more writes until the node restarts. */
  failedWrite({ scheduler }, machine) {
    const { process } = machine;
    if (!process) return undefined;
    scheduler.random.pick(process.storage.files).fail();
    return () => {
      if (machine.process === process) crashOf([machine], () => false)();
    };
  },

  /**
   * One batch at a time, where every replica has synced it and the next two. A leader that is alone in the ISR
   * cannot match a follower's log that ends at its damaged batch, and nothing mends that by itself.
   */
  damage({ scheduler, members, machines, etcd }, machine) {
    if (!machine.process || members.some(({ folder }) => folder.hasDamage)) return undefined;
    const partition = scheduler.random.pick([...partitionsOn(machine.process)]);
    const batches = syncedImagesOn(machine, partition).flatMap((image) => image.batches);
    const stretch = batches.slice(scheduler.random.below(batches.length)).slice(0, 3);
    const [batch] = stretch;
    const { replicas = [] } = etcd.groups.get(partition.groupId) ?? {};
    const hasCopy = (node: number): boolean =>
      stretch.every((each) => holds(syncedImagesOn(machines.get(node) as Machine, partition), each));
    if (!batch || stretch.length < 3 || replicas.length < 2 || !replicas.every(hasCopy)) return undefined;
    scheduler.trace(
      () => `n${machine.nodeId} has damage in partition ${partition.id} at ${batch.baseOffset}`,
    );
    batch.isDamaged = true;
    return undefined;
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

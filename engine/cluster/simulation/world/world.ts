/** All that one seed simulates. */
import type { LocalPartition } from "../../../topics/local-partition";
import { Machine } from "./machine";
import { Network } from "./network";
import type { Scheduler } from "./scheduler";
import { SimEtcd } from "./sim-etcd";
import type { SimProcess } from "./sim-process";

/** What each seed draws anew. */
export interface Shape {
  readonly networkMs: number;
  readonly diskMs: number;
  readonly maxLagTicks: number;
  readonly copyWindowBytes: number;
}

export class World {
  readonly shape: Shape;
  readonly network: Network;
  readonly etcd: SimEtcd;
  /** By node id, from 1. */
  readonly machines = new Map<number, Machine>();

  constructor(readonly scheduler: Scheduler) {
    const { pick } = scheduler.random;
    this.shape = {
      networkMs: pick([1, 3, 15]),
      diskMs: pick([1, 3, 15]),
      maxLagTicks: pick([8, 16]),
      copyWindowBytes: pick([200, 2_000, 1_000_000]),
    };
    this.network = new Network(scheduler, this.shape.networkMs);
    this.etcd = new SimEtcd(scheduler, this.network);
  }

  get members(): Machine[] {
    return [...this.machines.values()].filter(({ isRemoved }) => !isRemoved);
  }

  get processes(): SimProcess[] {
    return [...this.machines.values()].flatMap(({ process }) => process ?? []);
  }

  addMachine(): void {
    const machine = new Machine(this, this.machines.size + 1);
    this.machines.set(machine.nodeId, machine);
    machine.start();
  }
}

export function* partitionsOn({ host, store }: SimProcess): Generator<LocalPartition> {
  for (const { id: topicId, partitionCount } of host.catalog.state.topics.values()) {
    for (let index = 0; index < partitionCount; index++)
      yield store.find({ topicId, index }) as LocalPartition;
  }
}

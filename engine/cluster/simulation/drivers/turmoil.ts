/** Decides what befalls the cluster and when. Each seed leaves out many kinds, so that the rest go deeper. */
import type { Machine } from "../world/machine";
import type { World } from "../world/world";
import { FAULTS, type FaultName } from "./faults";
import type { Operator } from "./operator";
import type { TopicAdmin } from "./topic-admin";

const DURATIONS_MS = [20, 300, 3_000, 9_000];
const AFTERSHOCK_MS = 60;

export class Turmoil {
  isRunning = true;
  /** Faults that have not ended. */
  activeCount = 0;
  private readonly faults: FaultName[];
  private readonly operations: (() => unknown)[];

  constructor(
    private readonly world: World,
    operator: Operator,
    topics: TopicAdmin,
  ) {
    const { random } = world.scheduler;
    const share = random.pick([0.2, 0.5]);
    const chosen = (Object.keys(FAULTS) as FaultName[]).filter(() => random.chance(share));
    // Together they could take a batch's last sound copy, which nothing can mend.
    const faults = chosen.includes("wipe") ? chosen.filter((name) => name !== "damage") : chosen;
    this.faults = faults.length > 0 ? faults : ["crash"];
    const keepsCopies = this.faults.includes("damage");
    this.operations = [
      () => topics.create(),
      () => topics.switchEngine(),
      () => topics.switchEngine(),
      () => topics.delete(),
      () => operator.addNode(),
      () => operator.handOver(),
      ...(keepsCopies
        ? []
        : [
            () => topics.changeReplicas(),
            () => operator.drainOrActivate(),
            () => operator.removeNode(this.faults.includes("wipe") ? 3 : 2),
            () => operator.moveReplicas(),
          ]),
    ].filter(() => random.chance(0.5));
    world.scheduler.trace(() => `faults: ${this.faults.join(", ")}; ${JSON.stringify(world.shape)}`);

    this.repeat(random.pick([500, 1_500]), () => this.strike(random.pick(world.members)));
    this.repeat(random.pick([400, 1_500]), () => random.pick(this.operations)?.());
    const aftershockShare = random.pick([0, 0.05, 0.15]);
    world.etcd.watchers.add(() => random.chance(aftershockShare) && this.planAftershock());
  }

  private repeat(usualPauseMs: number, act: () => void): void {
    const { outside, random } = this.world.scheduler;
    outside.after(random.below(2 * usualPauseMs), () => {
      if (!this.isRunning) return;
      act();
      this.repeat(usualPauseMs, act);
    });
  }

  /** The moments after a change of a group are the dangerous ones, most of all for its leader. */
  private planAftershock(): void {
    const { etcd, scheduler, machines } = this.world;
    const change = etcd.history.at(-1);
    const state = change && "state" in change ? change.state : undefined;
    const machine = state && machines.get(scheduler.random.pick([state.leader, ...state.isr]));
    if (!machine) return;
    scheduler.outside.after(scheduler.random.below(AFTERSHOCK_MS), () => {
      if (this.isRunning && this.activeCount < 3) this.strike(machine);
    });
  }

  private strike(machine: Machine): void {
    const { scheduler } = this.world;
    const name = scheduler.random.pick(this.faults);
    const durationMs = scheduler.random.below(scheduler.random.pick(DURATIONS_MS));
    scheduler.trace(() => `FAULT ${name} at n${machine.nodeId} for ${durationMs} ms`);
    const end = FAULTS[name](this.world, machine, durationMs);
    this.activeCount++;
    scheduler.outside.after(durationMs, () => {
      this.activeCount--;
      end?.();
    });
  }
}

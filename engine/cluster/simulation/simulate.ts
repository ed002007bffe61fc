/** One seed: a cluster is founded, works through faults and operations, and must then heal. */
import { findUnrest } from "./checks/convergence";
import { heal, until } from "./checks/healing";
import { Turmoil } from "./drivers/turmoil";
import { Workload } from "./drivers/workload";
import { run, type Stage } from "./run";

const TURMOIL_MS = 15_000;
const NODE_COUNTS = [1, 2, 3, 3, 3, 4, 5];

export interface Outcome {
  events: number;
  acknowledged: number;
  elections: number;
}

export async function simulate(seed: number, onTrace?: (line: string) => void): Promise<Outcome> {
  const outcome = { events: 0, acknowledged: 0, elections: 0 };
  const story = async (stage: Stage): Promise<void> => {
    await play(stage);
    await heal(stage);
    outcome.events = stage.world.scheduler.eventCount;
    outcome.acknowledged = stage.clients.acknowledged;
    for (const { leaderEpoch } of stage.world.etcd.groups.values()) outcome.elections += leaderEpoch;
  };
  await run(seed, story, onTrace);
  return outcome;
}

async function play({ world, oracle, clients, topics, operator }: Stage): Promise<void> {
  const { random, outside } = world.scheduler;
  for (let count = random.pick(NODE_COUNTS); count > 0; count--) world.addMachine();
  topics.foundCluster();
  await until(world, () => findUnrest(world));
  for (let count = 2 + random.below(3); count > 0; count--) {
    await topics.create();
    await outside.sleep(100);
  }
  if (world.machines.size === 1) outside.after(random.below(TURMOIL_MS / 3), () => operator.addNode());

  const workload = new Workload(world, oracle, clients);
  const turmoil = new Turmoil(world, operator, topics);
  outside.every(1_000, () => operator.reviveLostGroups());
  await outside.sleep(TURMOIL_MS);
  turmoil.isRunning = false;
  operator.activateAll();
  // Some groups then heal under load, and some idle.
  await outside.sleep(random.below(TURMOIL_MS / 5));
  workload.isRunning = false;
  await until(world, () => turmoil.activeCount > 0 && "a fault goes on");
}

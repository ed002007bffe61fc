/** One seed: a cluster is founded, works through faults and operations, and must then come to rest and agree. */
import { setImmediate as nextTurn } from "node:timers/promises";
import type { LocalPartition } from "../../topics/local-partition";
import { CATALOG_GROUP } from "../group-ids";
import { findDifference, findUnrest } from "./checks/convergence";
import { Oracle } from "./checks/oracle";
import { Violation } from "./checks/violation";
import { Clients } from "./drivers/clients";
import { Operator } from "./drivers/operator";
import { TopicAdmin } from "./drivers/topic-admin";
import { Turmoil } from "./drivers/turmoil";
import { Workload } from "./drivers/workload";
import { Scheduler } from "./world/scheduler";
import { partitionsOn, World } from "./world/world";

const TURMOIL_MS = 15_000;
/** From the end of the last fault. The longest waits are a follower's between sessions, and a repair's. */
const HEALING_MS = 60_000;
const POLL_MS = 500;

export interface Outcome {
  readonly events: number;
  readonly acknowledged: number;
  readonly elections: number;
}

/** Rejects with a Violation, or with whatever the product threw. Runs must not overlap. */
export async function simulate(seed: number, onTrace?: (line: string) => void): Promise<Outcome> {
  const scheduler = new Scheduler(seed);
  scheduler.onTrace = onTrace;
  // Either would end a real node. Node reports rejections only once the run lets its loop turn.
  const errors: unknown[] = [];
  const onError = (error: unknown): void => {
    errors.push(error);
    scheduler.end();
  };
  process.on("uncaughtException", onError).on("unhandledRejection", onError);
  // With the real clock stopped, no `Pacer` ever rests on the real event loop.
  const { now } = performance;
  performance.now = () => 0;
  let outcome: Outcome | undefined;
  play(new World(scheduler)).then(
    (result) => {
      outcome = result;
      scheduler.end();
    },
    (error) => scheduler.end(error),
  );
  const failure = await scheduler.run();
  performance.now = now;
  await nextTurn();
  process.off("uncaughtException", onError).off("unhandledRejection", onError);
  if (errors.length > 0 || !outcome) throw errors[0] ?? failure;
  return outcome;
}

async function play(world: World): Promise<Outcome> {
  const { scheduler, etcd } = world;
  const { random, outside } = scheduler;
  const oracle = new Oracle(world);
  const clients = new Clients(world, oracle);
  const topics = new TopicAdmin(world, oracle, clients);
  const operator = new Operator(world);

  for (let count = random.pick([1, 2, 3, 3, 3, 4, 5]); count > 0; count--) world.addMachine();
  topics.foundCluster();
  await until(world, () => findUnrest(world));
  for (let count = 2 + random.below(3); count > 0; count--) {
    await topics.create();
    await outside.sleep(POLL_MS / 5);
  }
  if (world.machines.size === 1) outside.after(random.below(TURMOIL_MS / 3), () => operator.addNode());

  const workload = new Workload(world, oracle, clients);
  const turmoil = new Turmoil(world, operator, topics);
  outside.every(2 * POLL_MS, () => operator.reviveLostGroups());
  await outside.sleep(TURMOIL_MS);
  turmoil.isRunning = false;
  operator.activateAll();
  // Some groups then heal under load, and some idle.
  await outside.sleep(random.below(TURMOIL_MS / 5));
  workload.isRunning = false;
  await until(world, () => (turmoil.activeCount > 0 ? "a fault goes on" : undefined));

  const findFlaw = (): string | undefined => findUnrest(world) ?? findDifference(world, oracle);
  await until(world, findFlaw);
  await writeEverywhere(world, clients);
  await until(world, findFlaw);
  const elections = [...etcd.groups.values()].reduce((sum, { leaderEpoch }) => sum + leaderEpoch, 0);
  return { events: scheduler.eventCount, acknowledged: clients.acknowledged, elections };
}

async function until({ scheduler }: World, findObstacle: () => string | undefined): Promise<void> {
  const deadlineMs = scheduler.nowMs + HEALING_MS;
  for (let obstacle = findObstacle(); obstacle; obstacle = findObstacle()) {
    if (scheduler.nowMs > deadlineMs) throw new Violation(`The cluster does not heal: ${obstacle}`);
    await scheduler.outside.sleep(POLL_MS);
  }
}

/** A write may meet a handover that was still due, so it is tried again. */
function writeEverywhere(world: World, clients: Clients): Promise<void> {
  const written = new Set([CATALOG_GROUP]);
  return until(world, () => {
    let unwritten: LocalPartition | undefined;
    for (const process of world.processes) {
      for (const partition of partitionsOn(process)) {
        if (written.has(partition.id)) continue;
        unwritten = partition;
        if (partition.role !== "leader") continue;
        void clients.produce(process, partition).then((error) => error ?? written.add(partition.id));
      }
    }
    return unwritten && `partition ${unwritten.id} takes no write`;
  });
}

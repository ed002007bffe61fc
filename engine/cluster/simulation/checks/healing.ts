/** Waits, on virtual time, for what must come about. */
import type { LocalPartition } from "../../../topics/local-partition";
import { CATALOG_GROUP } from "../../group-ids";
import type { Clients } from "../drivers/clients";
import type { Stage } from "../run";
import { partitionsOn, type World } from "../world/world";
import { findDifference, findUnrest } from "./convergence";
import { Violation } from "./violation";

/** The longest waits are a follower's between sessions, and a repair's. */
const HEALING_MS = 60_000;
const POLL_MS = 500;

/** The cluster comes to rest, its replicas agree, every partition takes a write, and they agree again. */
export async function heal({ world, oracle, clients }: Stage): Promise<void> {
  const findFlaw = (): string | undefined => findUnrest(world) ?? findDifference(world, oracle);
  await until(world, findFlaw);
  await writeEverywhere(world, clients);
  await until(world, findFlaw);
}

export async function until(
  { scheduler }: World,
  findObstacle: () => string | false | undefined,
  pollMs = POLL_MS,
): Promise<void> {
  const deadlineMs = scheduler.nowMs + HEALING_MS;
  for (let obstacle = findObstacle(); obstacle; obstacle = findObstacle()) {
    if (scheduler.nowMs > deadlineMs) throw new Violation(`The cluster does not heal: ${obstacle}`);
    await scheduler.outside.sleep(pollMs);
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

/** Runs a story in a world of its own, on virtual time. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Oracle } from "./checks/oracle";
import { Clients } from "./drivers/clients";
import { Operator } from "./drivers/operator";
import { TopicAdmin } from "./drivers/topic-admin";
import { Scheduler } from "./world/scheduler";
import { World } from "./world/world";

export interface Stage {
  readonly world: World;
  readonly oracle: Oracle;
  readonly clients: Clients;
  readonly topics: TopicAdmin;
  readonly operator: Operator;
}

/** Rejects with a Violation, or with whatever the product or the story threw. Runs must not overlap. */
export async function run(
  seed: number,
  story: (stage: Stage) => Promise<void>,
  onTrace?: (line: string) => void,
): Promise<void> {
  const scheduler = new Scheduler(seed);
  scheduler.onTrace = onTrace;
  const world = new World(scheduler);
  const oracle = new Oracle(world);
  const clients = new Clients(world, oracle);
  const topics = new TopicAdmin(world, oracle, clients);

  // Either would end a real node. Node reports a rejection only once the run lets its loop turn.
  const escaped: unknown[] = [];
  const onEscaped = (error: unknown): void => {
    escaped.push(error);
    scheduler.end();
  };
  process.on("uncaughtException", onEscaped).on("unhandledRejection", onEscaped);
  // With the real clock stopped, no `Pacer` ever rests on the real event loop.
  const { now } = performance;
  performance.now = () => 0;
  story({ world, oracle, clients, topics, operator: new Operator(world) }).then(
    () => scheduler.end(),
    (error) => scheduler.end(error),
  );
  const failure = await scheduler.run();
  performance.now = now;
  await nextTurn();
  process.off("uncaughtException", onEscaped).off("unhandledRejection", onEscaped);
  if (escaped.length > 0 || failure) throw escaped[0] ?? failure;
}

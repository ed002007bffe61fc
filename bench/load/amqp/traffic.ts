/** Publishers and consumers, each on a connection of its own. */
import type { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { Flow, type FlowShape, stoppable } from "../flow";
import type { Door } from "../links";
import type { StoppableLoad } from "../senders";
import type { Address } from "../stream-socket";
import { AmqpClient, type ConsumerShape } from "./client";
import { publishFrames, type Route } from "./frames";

export interface AmqpTraffic extends FlowShape, ConsumerShape {}

/** One publisher's way to its consumers. */
export interface Path {
  routeOf(slot: number): Route;
  /** Each message must come out of exactly one queue of each list. */
  readonly copies: readonly (readonly string[])[];
}

export const directTo = (queue: string): Path => ({
  routeOf: () => ({ exchange: "", routingKey: queue }),
  copies: [[queue]],
});

export const amqpDoor = (scope: Scope, address: Address, queue: string, shape: ConsumerShape): Door => ({
  async openPublisher() {
    const client = await AmqpClient.connect(scope, address);
    return {
      encode: (value) => publishFrames({ exchange: "", routingKey: queue }, value),
      start: (flow) => client.publish(flow),
    };
  },
  receive: async (receipt) => (await AmqpClient.connect(scope, address)).consume(queue, shape, receipt),
});

export const flowAlong = (path: Path, traffic: AmqpTraffic, meter: Meter): Flow =>
  new Flow(traffic, meter, (value, slot) => publishFrames(path.routeOf(slot), value));

export async function startConsumers(
  scope: Scope,
  address: Address,
  { copies }: Path,
  traffic: AmqpTraffic,
  flow: Flow,
): Promise<void> {
  for (const queues of copies) {
    const receipt = flow.addReceiver();
    for (const queue of queues)
      await (await AmqpClient.connect(scope, address)).consume(queue, traffic, receipt);
  }
}

export async function startAmqpTraffic(
  scope: Scope,
  address: Address,
  paths: readonly Path[],
  traffic: AmqpTraffic,
): Promise<StoppableLoad> {
  const meter = new Meter();
  const starting = paths.map(async (path) => {
    const flow = flowAlong(path, traffic, meter);
    await startConsumers(scope, address, path, traffic, flow);
    await (await AmqpClient.connect(scope, address)).publish(flow);
    return flow;
  });
  return stoppable(scope, await Promise.all(starting), meter);
}

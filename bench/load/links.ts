/** Flows that enter a broker by one protocol and leave it by the same or another. */
import type { Scope } from "../harness/scope";
import { Meter } from "../measure/meter";
import { Flow, type FlowShape, type Receipt, stoppable, untilComplete } from "./flow";
import { inGroups } from "./in-groups";
import { everyMillisecond } from "./pace";
import type { StoppableLoad } from "./senders";

/** A connection that will send one flow. */
export interface Publisher {
  readonly isUnconfirmed?: boolean;
  /** Is called for the slots in order. Where a batch is one request, its last slot may carry it whole. */
  encode(value: Buffer, slot: number): Buffer;
  start(flow: Flow): unknown;
}

/** One protocol's way into and out of one topic, queue or stream. Each call opens a connection. */
export interface Door {
  openPublisher(): Promise<Publisher>;
  /** Resolves once every later message will reach the receipt. */
  receive(receipt: Receipt): Promise<void>;
}

/** One publisher, and the receivers that must each get all that it sends. */
export interface Link {
  readonly from: Door;
  readonly to: readonly Door[];
}

async function startFlows(
  scope: Scope,
  links: readonly Link[],
  shape: FlowShape,
  meter: Meter,
  limit = Number.POSITIVE_INFINITY,
): Promise<Flow[]> {
  const preparing = inGroups(links.length, async (index) => {
    const { from, to } = links[index] as Link;
    const publisher = await from.openPublisher();
    const flow = new Flow(shape, meter, publisher.encode);
    flow.limit = limit;
    if (publisher.isUnconfirmed) flow.confirmed = Number.POSITIVE_INFINITY;
    for (const door of to) await door.receive(flow.addReceiver());
    return { publisher, flow };
  });
  const prepared = await scope.race(preparing);
  await scope.race(Promise.all(prepared.map(({ publisher, flow }) => publisher.start(flow))));
  return prepared.map(({ flow }) => flow);
}

export async function startLinks(
  scope: Scope,
  links: readonly Link[],
  shape: FlowShape,
): Promise<StoppableLoad> {
  const meter = new Meter();
  const flows = await startFlows(scope, links, shape, meter);
  if (shape.perSecond) {
    everyMillisecond(scope, () => {
      for (const flow of flows) flow.advance();
    });
  }
  return stoppable(scope, flows, meter);
}

/** Resolves when that many messages, which must be whole batches, are confirmed. */
export async function fillThrough(scope: Scope, from: Door, shape: FlowShape, count: number): Promise<void> {
  await untilComplete(scope, await startFlows(scope, [{ from, to: [] }], shape, new Meter(), count));
}

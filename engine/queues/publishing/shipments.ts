/** Appends, asked for on any node, to partitions that one node leads. */
import { BrokerError, type ErrorCode } from "../../common/errors";
import type { Partition, Protocol } from "../../topics/types";
import { failureOfAppend } from "../../topics/writes/publish";
import type { QueueContext } from "../context";
import { type Failure, Landing } from "./landing";

const SHIPMENT_TIMEOUT_MS = 30_000;

/** A queue's id, or a topic's id and a partition's index. */
export type Address = string | readonly [topicId: number, index: number];

export interface Item {
  readonly batch: Buffer;
  readonly to: Address[];
  readonly mayBeVolatile: boolean | undefined;
}

/** The item, the address within it, and what became of that. */
export type Refusal = readonly [item: number, address: number, code: ErrorCode, message: string];

class ShippedLanding extends Landing {
  onFailures: (failures: readonly Failure[]) => void = () => {};

  protected override explain(partition: Partition, error: BrokerError): BrokerError {
    return failureOfAppend(partition, error, this.wasTaken);
  }

  protected onLanded(failures: readonly Failure[] = []): void {
    this.onFailures(failures);
  }
}

export class Shipments {
  constructor(private readonly context: QueueContext) {
    context.cluster.serve("queue.append", ([protocol, items]: [Protocol, Item[]]) =>
      this.land(protocol, items),
    );
  }

  send(nodeId: number, protocol: Protocol, items: Item[]): Promise<Refusal[]> {
    return this.context.cluster.call(nodeId, "queue.append", [protocol, items], SHIPMENT_TIMEOUT_MS);
  }

  /** All in one turn, so that a partition takes every item or refuses every item, and their order holds. */
  private land(protocol: Protocol, items: readonly Item[]): Promise<Refusal[]> {
    return new Promise((resolve) => {
      const refusals: Refusal[] = [];
      let left = items.length;
      items.forEach(({ batch, to, mayBeVolatile }, item) => {
        const partitions: Partition[] = [];
        const positions: number[] = [];
        to.forEach((address, at) => {
          const partition = this.find(address);
          if (partition?.role !== "leader")
            refusals.push([item, at, "LEADER_NOT_READY", "The leader is not ready"]);
          else positions[partitions.push(partition) - 1] = at;
        });
        const landing = new ShippedLanding(this.context, batch, partitions, mayBeVolatile);
        landing.onFailures = (failures) => {
          for (const [at, { code, message }] of failures)
            refusals.push([item, positions[at] as number, code, message]);
          if (--left === 0) resolve(refusals);
        };
        landing.start(protocol);
      });
    });
  }

  private find(address: Address): Partition | undefined {
    const { topics, definitions } = this.context;
    if (typeof address === "string") return definitions.byId.get(address)?.inlet;
    const topic = topics.findById(address[0]);
    return topic && topics.partition(topic, address[1]);
  }
}

export const errorOf = ([, , code, message]: Refusal): BrokerError => new BrokerError(code, message);

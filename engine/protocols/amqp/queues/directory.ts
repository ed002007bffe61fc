/**
 * Where each queue's topic is, which is part of the stored format:
 *
 *   default                          a queue of the host `/`, under its own name
 *   hidden:amqp/HOST_ID              a queue of another host
 *   hidden:amqp/HOST_ID/escaped      one whose name no topic can have, such as "..", under that name in base64url
 *   hidden:amqp/HOST_ID/exclusive    an exclusive one, under its name in base64url
 *   hidden:amqp-delays               what a delayed exchange holds back, under the exchange's id
 */
import { SetMap } from "../../../common/set-map";
import type { QueueDefinition, Queues } from "../../../queues/types";
import { nameProblem } from "../../../topics/settings";
import type { Namespace } from "../../../topics/types";
import { DEFAULT_HOST } from "../topology/built-in";
import type { ExchangeEntry, HostEntry } from "../topology/entries";
import { described } from "../topology/refusals";
import type { AmqpQueue, QueueData } from "../topology/types";
import { AmqpError } from "../wire/errors";

export const QUEUE_KIND = "amqp";
export const DELAY_KIND = "amqp-delay";
const DELAYS: Namespace = "hidden:amqp-delays";

export interface DelayData {
  readonly exchange: string;
}

export const isAmqpQueue = (queue: QueueDefinition): queue is AmqpQueue => queue.kind === QUEUE_KIND;

export const describedQueue = ({ data }: AmqpQueue): string => described("queue", data.name, data.vhost);

export function placeOf(
  host: HostEntry,
  name: string,
  exclusive: boolean,
): { namespace: Namespace; name: string } {
  if (!exclusive && !nameProblem(name))
    return { namespace: host === DEFAULT_HOST ? "default" : `hidden:amqp/${host.id}`, name };
  return {
    namespace: `hidden:amqp/${host.id}/${exclusive ? "exclusive" : "escaped"}`,
    name: Buffer.from(name).toString("base64url"),
  };
}

export const locked = (queue: AmqpQueue): AmqpError =>
  new AmqpError(
    "RESOURCE_LOCKED",
    `cannot obtain exclusive access to locked ${describedQueue(queue)}. It could be originally declared on ` +
      "another connection or the exclusive property value does not match that of the original declaration.",
  );

export function requireAccess(queue: AmqpQueue, sessionId: string | undefined): void {
  if (queue.data.owner !== undefined && queue.data.owner !== sessionId) throw locked(queue);
}

export const delayQueueOf = (queues: Queues, exchangeId: string): QueueDefinition<DelayData> | undefined =>
  queues.find(DELAY_KIND, DELAYS, exchangeId);

export const declareDelayQueue = (queues: Queues, exchange: ExchangeEntry): Promise<QueueDefinition> =>
  queues.declare<DelayData>({
    kind: DELAY_KIND,
    namespace: DELAYS,
    name: exchange.id,
    data: { exchange: exchange.name },
    creates: { durable: true },
  });

export class QueueDirectory {
  /** Exclusive queues, by the id of their session. */
  readonly owned = new SetMap<string, AmqpQueue>();

  constructor(private readonly queues: Queues) {
    const track = (change: "add" | "delete", queue: QueueDefinition): void => {
      if (isAmqpQueue(queue) && queue.data.owner) this.owned[change](queue.data.owner, queue);
    };
    queues.watch({
      onQueueAdded: (queue) => track("add", queue),
      onQueueRemoved: (queue) => track("delete", queue),
    });
  }

  find(host: HostEntry, name: string): AmqpQueue | undefined {
    return this.findAs(host, name, true) ?? this.findAs(host, name, false);
  }

  /** One whose process has ended is gone, though it may not have been deleted yet. */
  findAs(host: HostEntry, name: string, exclusive: boolean): AmqpQueue | undefined {
    const place = placeOf(host, name, exclusive);
    const queue = this.queues.find<QueueData>(QUEUE_KIND, place.namespace, place.name);
    return queue && !this.hasLapsed(queue) ? queue : undefined;
  }

  hasLapsed({ rules }: AmqpQueue): boolean {
    return rules.boundTo !== undefined && !this.queues.isAlive(rules.boundTo);
  }
}

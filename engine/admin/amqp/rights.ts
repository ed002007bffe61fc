/** Finds what a request names for a caller who may touch it. A refusal is the same whether or not it exists. */
import type { Identity, Permission } from "../../access/types";
import {
  declarerOf,
  type Ends,
  requireBinding,
  requireNewExchange,
  requireNewQueue,
} from "../../protocols/amqp/access/needs";
import type { BindingEntry, ExchangeEntry, HostEntry } from "../../protocols/amqp/topology/entries";
import type { AmqpQueue, QueueData, QueueDeclaration } from "../../protocols/amqp/topology/types";
import type { QueueRequest } from "../../queues/types";
import { Sight } from "../gate/sight";
import type { AmqpScope } from "./scope";
import type { AmqpRef } from "./types";

type Action = Permission["action"];

export class Rights {
  readonly sight: Sight;

  constructor(
    private readonly scope: AmqpScope,
    readonly identity: Identity,
  ) {
    this.sight = new Sight(identity);
  }

  requireEntry(vhost: string): void {
    if (!this.sight.hasVhost(vhost)) this.identity.require("describe", "vhost", vhost);
  }

  host(name: string): HostEntry {
    this.requireEntry(name);
    return this.scope.host(name);
  }

  /** `ref` may hold its id, which no rule knows it by. */
  queue(ref: AmqpRef, action: Action): AmqpQueue {
    this.host(ref.vhost);
    const found = this.scope.findQueue(ref);
    const queue = found && this.seesQueue(found) ? found : undefined;
    this.identity.require(action, "topic", queue?.data.name ?? ref.name, ref.vhost);
    return queue ?? this.scope.refuseMissing("queue", ref);
  }

  exchange(ref: AmqpRef, action: Action): ExchangeEntry {
    this.host(ref.vhost);
    const found = this.scope.findExchange(ref);
    const exchange = found && this.seesExchange(found) ? found : undefined;
    if (exchange?.name !== "")
      this.identity.require(action, "exchange", exchange?.name ?? ref.name, ref.vhost);
    return exchange ?? this.scope.refuseMissing("exchange", ref);
  }

  seesQueue({ data }: AmqpQueue): boolean {
    return this.sight.has("topic", data.name, data.vhost);
  }

  /** The default exchange has no rules of its own: its queues' apply. */
  seesExchange({ name, hostId }: ExchangeEntry): boolean {
    const vhost = this.scope.model.topology.hostsById.get(hostId)?.name ?? "";
    return name === "" ? this.sight.hasVhost(vhost) : this.sight.has("exchange", name, vhost);
  }

  seesBinding({ sourceId, destinationType, destinationId }: BindingEntry): boolean {
    if (!this.sight.identity) return true;
    const { model, broker } = this.scope;
    const sees = (id: string): boolean => {
      const exchange = model.topology.exchangesById.get(id);
      return exchange !== undefined && this.seesExchange(exchange);
    };
    if (!sees(sourceId)) return false;
    if (destinationType === "exchange") return sees(destinationId);
    const queue = broker.queues.findById(destinationId) as AmqpQueue | undefined;
    return queue !== undefined && this.seesQueue(queue);
  }

  requireBinding(vhost: string, ends: Ends): void {
    requireBinding(this.identity, vhost, ends);
  }

  requireNewQueue(request: QueueRequest<QueueData>): void {
    requireNewQueue(this.identity, this.scope.broker.topics, request);
  }

  requireNewExchange(vhost: string, planned: ExchangeEntry): void {
    requireNewExchange(this.identity, vhost, planned);
  }

  signed(declaration: QueueDeclaration): QueueDeclaration {
    return { ...declaration, declarer: declarerOf(this.identity) };
  }
}

/** The calls of `Part`, each with its caller's rights. */
export type WithRights<Part> = {
  [Method in keyof Part]: Part[Method] extends (request: infer Request) => infer Result
    ? (request: Request, rights: Rights) => Result
    : never;
};

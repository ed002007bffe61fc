import type { QueueRequest, Targets } from "../../../queues/types";
import { requireAccess } from "../queues/directory";
import { selectedKeysOf } from "../routing/routing-keys";
import { AmqpError } from "../wire/errors";
import type { FieldTable } from "../wire/field-table";
import { type ExchangeEntry, type HostEntry, newId } from "./entries";
import type { AmqpModel } from "./model";
import { cleanName, described, notFound } from "./refusals";
import type {
  AmqpQueue,
  BindingRequest,
  DeclaredQueue,
  ExchangeRequest,
  HostSession,
  OnCreating,
  QueueData,
  QueueDeclaration,
} from "./types";

export class Session implements HostSession {
  readonly id = newId();
  readonly vhost: string;
  private readonly declaring = new Set<Promise<unknown>>();

  constructor(
    private readonly model: AmqpModel,
    private readonly host: HostEntry,
    private readonly onClosed: () => void,
  ) {
    this.vhost = host.name;
  }

  hasExchange(name: string): boolean {
    return this.model.topology.exchange(this.host.id, name) !== undefined;
  }

  hasBinding(request: BindingRequest): boolean {
    return this.model.bindings.has(this.host, request, this.id);
  }

  findQueue(name: string): AmqpQueue | undefined {
    return this.model.directory.find(this.host, name);
  }

  async declareExchange(request: ExchangeRequest, onCreating?: OnCreating<ExchangeEntry>): Promise<void> {
    await this.model.exchanges.declare(this.host, request, onCreating);
  }

  checkExchange(name: string): Promise<void> {
    return this.model.exchanges.check(this.host, name);
  }

  deleteExchange(name: string, only: { ifUnused: boolean }): Promise<void> {
    return this.model.exchanges.delete(this.host, name, only);
  }

  async bind(request: BindingRequest): Promise<void> {
    await this.model.bindings.add(this.host, request, this.id);
  }

  unbind(request: BindingRequest): Promise<void> {
    return this.model.bindings.remove(this.host, request, this.id);
  }

  declareQueue(
    request: QueueDeclaration,
    onCreating?: OnCreating<QueueRequest<QueueData>>,
  ): Promise<DeclaredQueue> {
    const declared = this.model.queues.declare(this.host, request, this.id, onCreating);
    this.declaring.add(declared);
    return declared.finally(() => this.declaring.delete(declared));
  }

  async checkQueue(name: string): Promise<DeclaredQueue> {
    await this.model.whenCurrent();
    return this.model.queues.check(this.queue(name));
  }

  async deleteQueue(name: string, only: { ifUnused: boolean; ifEmpty: boolean }): Promise<number> {
    await this.model.whenCurrent();
    const exists = this.model.directory.find(this.host, cleanName(name));
    return exists ? this.model.queues.delete(this.queue(name), only) : 0;
  }

  async purgeQueue(name: string): Promise<number> {
    await this.model.whenCurrent();
    return this.model.queues.purge(this.queue(name));
  }

  queue(givenName: string): AmqpQueue {
    const name = cleanName(givenName);
    const queue = this.model.directory.find(this.host, name);
    if (!queue) throw notFound("queue", name, this.vhost);
    requireAccess(queue, this.id);
    return queue;
  }

  route(name: string, routingKey: string, headers: FieldTable | undefined): Targets {
    const exchange = this.model.topology.exchange(this.host.id, name);
    if (!exchange) throw notFound("exchange", name, this.vhost);
    if (exchange.internal)
      throw new AmqpError(
        "ACCESS_REFUSED",
        `cannot publish to internal ${described("exchange", name, this.vhost)}`,
      );
    return this.model.router.route(exchange, { routingKey, moreKeys: selectedKeysOf(headers), headers });
  }

  readsHeaders(name: string): boolean {
    const exchange = this.model.topology.exchange(this.host.id, name);
    return exchange !== undefined && this.model.router.readsHeaders(exchange);
  }

  async close(): Promise<void> {
    this.onClosed();
    await Promise.allSettled(this.declaring);
    await this.model.queues.deleteOwnedBy(this.id);
  }
}

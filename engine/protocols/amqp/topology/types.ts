/**
 * What a connection sees of AMQP's model: virtual hosts, exchanges, bindings and queues. Every node holds all of
 * it and routes by itself. A refusal is an `AmqpError` with RabbitMQ's code and text; a `BrokerError` says that
 * the cluster or the disk could not do it. Names are taken as the client sent them.
 */
import type { QueueDefinition, QueueRequest, Targets } from "../../../queues/types";
import type { FieldTable } from "../wire/field-table";
import type { ExchangeEntry } from "./entries";

export interface ExchangeRequest {
  readonly name: string;
  readonly type: string;
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly internal: boolean;
  readonly arguments: FieldTable;
  /** Counts before `arguments`, and a redeclare need not repeat it. Only an import has one. */
  readonly policy?: FieldTable | undefined;
}

export interface BindingRequest {
  readonly source: string;
  readonly destinationType: "queue" | "exchange";
  readonly destination: string;
  readonly routingKey: string;
  readonly arguments: FieldTable;
}

export interface QueueDeclaration {
  /** An empty one is generated. */
  readonly name: string;
  readonly durable: boolean;
  readonly exclusive: boolean;
  readonly autoDelete: boolean;
  readonly arguments: FieldTable;
  /** Counts before `arguments`, and a redeclare need not repeat it. Only an import has one. */
  readonly policy?: FieldTable | undefined;
  readonly declarer?: string | undefined;
}

/** Called just before a declare makes something, and not if it finds it. It may throw to refuse. */
export type OnCreating<Planned> = (planned: Planned) => void;

export interface QueueData {
  readonly hostId: string;
  readonly vhost: string;
  /** As clients know it, which its topic's name may not be. */
  readonly name: string;
  readonly durable: boolean;
  /** A quorum queue's redeliveries carry `x-delivery-count`. */
  readonly type: "classic" | "quorum";
  /** The `id` of the `HostSession` that it is exclusive to. */
  readonly owner?: string;
  /** The field tables that it was declared with, in base64. */
  readonly arguments: string;
  readonly policy?: string | undefined;
  readonly deadLetterExchange?: string;
  readonly deadLetterRoutingKey?: string;
  /** The user whose rules its dead letters must pass, if any apply. */
  readonly declarer?: string | undefined;
  /** A dead letter waits while no queue takes it. Otherwise it is dropped then. */
  readonly insistsOnDeadLetters?: boolean;
  /** What it refuses when it is full becomes a dead letter. */
  readonly deadLettersRefused?: boolean;
  /** From `x-consumer-timeout`: how long a delivery may stay unacknowledged. */
  readonly consumerTimeoutMs?: number;
}

export type AmqpQueue = QueueDefinition<QueueData>;

export interface DeclaredQueue {
  readonly name: string;
  readonly messageCount: number;
  readonly consumerCount: number;
}

/** One connection's use of one virtual host. Each change resolves once it is durable and every node has it. */
export interface HostSession {
  /** Unique in the cluster, for all time. */
  readonly id: string;
  readonly vhost: string;

  hasExchange(name: string): boolean;
  hasBinding(request: BindingRequest): boolean;
  /** Whoever it is exclusive to. */
  findQueue(name: string): AmqpQueue | undefined;

  declareExchange(request: ExchangeRequest, onCreating?: OnCreating<ExchangeEntry>): Promise<void>;
  /** A passive declare. */
  checkExchange(name: string): Promise<void>;
  deleteExchange(name: string, only: { ifUnused: boolean }): Promise<void>;
  bind(request: BindingRequest): Promise<void>;
  unbind(request: BindingRequest): Promise<void>;

  /** The channel itself answers for `amq.rabbitmq.reply-to`, and puts its last queue in place of an empty name. */
  declareQueue(
    request: QueueDeclaration,
    onCreating?: OnCreating<QueueRequest<QueueData>>,
  ): Promise<DeclaredQueue>;
  /** A passive declare. */
  checkQueue(name: string): Promise<DeclaredQueue>;
  /** These two resolve with the count of messages that went. */
  deleteQueue(name: string, only: { ifUnused: boolean; ifEmpty: boolean }): Promise<number>;
  purgeQueue(name: string): Promise<number>;
  /** For `basic.consume` and `basic.get`. Throws 404, or 405 for another connection's exclusive queue. */
  queue(name: string): AmqpQueue;

  /**
   * The queues that a publish goes to, each once; none if it is unroutable. While `VirtualHosts.version` stays, the
   * same queues are the same object. It reads `CC` and `BCC` from `headers`; the caller removes `BCC` afterwards.
   * Throws 404 for a missing exchange, 403 for an internal one, and 406 for a `CC` or `BCC` that is no array.
   */
  route(exchange: string, routingKey: string, headers: FieldTable | undefined): Targets;
  /** If not, `route` needs `headers` only when they hold `CC` or `BCC`. It holds while `version` stays. */
  readsHeaders(exchange: string): boolean;

  /** Deletes its exclusive queues, those still being declared too. Never rejects. */
  close(): Promise<void>;
}

export interface VirtualHosts {
  /** Rises with every change that could alter a route, or the right to use one. */
  readonly version: number;
  /** While false, this node may lack queues or bindings: route nothing, and wait for `whenCurrent`. */
  readonly isCurrent: boolean;
  whenCurrent(): Promise<void>;
  /** Resolves with undefined if there is no such host. `onDeleted` is called if it goes while the session is open. */
  open(vhost: string, onDeleted: () => void): Promise<HostSession | undefined>;
  /** Call it with a batch that `full` refused, for `reject-publish-dlx`. Never rejects. */
  onRefused(batch: Buffer, full: readonly QueueDefinition[]): Promise<void>;
  close(): Promise<void>;
}

/** AMQP's virtual hosts, exchanges, bindings and queues, as the engine's thread offers them. Plain data. */
import type { QueueStatus, QueueTotals, Standing } from "../../queues/types";
import type { Pace } from "../lag/histories";
import type { EngineName, LagPoint, MessageView, MetricsRange, Page, PageRequest } from "../types";

export const QUEUE_TYPES = ["classic", "quorum"] as const;
export const EXCHANGE_TYPES = ["direct", "fanout", "topic", "headers", "x-delayed-message"] as const;
/** Stands for the exchange with no name, which no URL can hold. */
export const DEFAULT_EXCHANGE = "amq.default";

export type Fields = Record<string, unknown>;

/** The name may also be the `id`, for one that no URL can hold. */
export interface AmqpRef {
  vhost: string;
  name: string;
}

interface DryRun {
  dryRun?: boolean;
}

export interface VhostFields {
  name: string;
  defaultQueueType: (typeof QUEUE_TYPES)[number];
}

export interface VhostView extends VhostFields {
  queues: number;
  /** Without the built-in ones. */
  exchanges: number;
}

/** What a call removed or would remove. */
export interface AmqpRemoval {
  dryRun: boolean;
  removes: { queues: number; exchanges: number; bindings: number; messages: number };
  warnings: string[];
}

export interface QueueFields extends AmqpRef {
  durable: boolean;
  autoDelete: boolean;
  arguments: Fields;
}

export interface QueueFigures {
  /** Its home. */
  node: number;
  ready: number;
  unacked: number;
  consumerCount: number;
  /** Per second, over the last few. */
  rates: { published: number; delivered: number; acked: number };
  totals: QueueTotals;
  problem: string | null;
}

export interface QueueSummary extends QueueFields {
  id: string;
  type: (typeof QUEUE_TYPES)[number];
  exclusive: boolean;
  /** What an imported policy has set, which counts before `arguments`. */
  policyArguments: Fields;
  /** Null where the other protocols cannot see it. */
  topic: string | null;
  /** Otherwise the topic has other uses, and keeps its messages whatever the queue does. */
  ownsTopic: boolean;
  engine: EngineName | null;
  createdAt: number;
  /** Null while its home does not answer. */
  figures: QueueFigures | null;
}

export interface QueueLag extends Pace {
  /** How long the oldest message that is not acknowledged has been in the broker. */
  secondsBehind: number | null;
}

export interface QueueView extends QueueSummary {
  /** Null while its home does not answer. */
  lag: QueueLag | null;
  /** The first thousand. A pace is over the last 10 to 20 seconds, and null for a newcomer. */
  consumers: (QueueStatus["consumers"][number] & { ackedPerSecond: number | null })[];
}

export interface QueueListRequest extends PageRequest {
  vhost?: string;
  search?: string;
  topic?: string;
}

export interface QueueMessage extends Omit<MessageView, "key" | "headers"> {
  exchange: string;
  routingKey: string;
  properties: Record<string, string>;
  headers: Fields;
  /** Its latest death, if it is a dead letter. */
  death: { queue: string; reason: string } | null;
}

export type { Standing };

export interface QueueMessageRef extends AmqpRef {
  partition: number;
  offset: number;
}

/** What is not named stays as it is. */
export interface MessageEdits {
  value?: string;
  encoding?: MessageView["encoding"];
  /** Null removes one. */
  properties?: Record<string, string | null>;
  headers?: Fields;
  removeHeaders?: string[];
}

export interface ResendRequest extends QueueMessageRef, DryRun {
  /** In place of the queue that a dead letter came from, and of this one for any other message. */
  to?: string;
  edits?: MessageEdits;
  /** The original stays in its queue. */
  keep?: boolean;
}

export interface ResendOutcome {
  dryRun: boolean;
  /** Where it went. */
  queue: string;
  removed: boolean;
  warnings: string[];
}

export interface RedriveRequest extends AmqpRef, DryRun {
  limit?: number;
  /** A queue for all of them, in place of the one that each came from. */
  to?: string;
}

export interface RedrivePlan {
  dryRun: boolean;
  jobId: string | null;
  /** How many it looks at. */
  messages: number;
  /** Where the first of them go. Those under a null queue stay. */
  sample: { queue: string | null; messages: number }[];
  warnings: string[];
}

export interface ExchangeFields extends AmqpRef {
  type: string;
  durable: boolean;
  autoDelete: boolean;
  internal: boolean;
  arguments: Fields;
}

export interface ExchangeView extends ExchangeFields {
  id: string;
  builtIn: boolean;
  alternate: string | null;
  /** Those that lead from it. */
  bindings: number;
  /** Messages that it holds back. Null unless it delays, and the home of those answers. */
  delayed: number | null;
}

export interface BindingFields {
  vhost: string;
  source: string;
  destinationType: "queue" | "exchange";
  destination: string;
  routingKey: string;
  arguments: Fields;
}

export interface BindingView extends BindingFields {
  id: string;
  sourceId: string;
  destinationId: string;
}

export interface BindingListRequest extends PageRequest {
  vhost: string;
  source?: string;
  /** The destination. */
  queue?: string;
  exchange?: string;
}

export interface RouteView {
  /** Each list ends at a thousand. */
  queues: { id: string; name: string }[];
  queueCount: number;
  /** The exchanges that the message passes, in order. */
  hops: {
    exchange: string;
    type: string;
    bindings: BindingView[];
    alternate: string | null;
    delayMs: number;
  }[];
  warnings: string[];
}

/** `policy` holds arguments that take effect, and that a client's declare need not repeat. */
export interface Definitions {
  vhosts: VhostFields[];
  exchanges: (ExchangeFields & { policy?: Fields })[];
  queues: (QueueFields & { policy?: Fields })[];
  bindings: BindingFields[];
}

export interface Omission {
  kind: string;
  vhost: string | null;
  name: string;
  reason: string;
}

export interface ImportReport {
  dryRun: boolean;
  created: Record<keyof Definitions, number>;
  /** Those that exist already, as the file has them. */
  unchanged: Record<keyof Definitions, number>;
  leftOut: Omission[];
  warnings: string[];
}

type Counted<Item> = Page<Item> & { total: number };

export interface AmqpAdmin {
  listVhosts(request: PageRequest): Promise<Counted<VhostView>>;
  createVhost(request: VhostFields): Promise<VhostView>;
  deleteVhost(request: { name: string } & DryRun): Promise<AmqpRemoval>;

  listQueues(request: QueueListRequest): Promise<Counted<QueueSummary>>;
  getQueue(request: AmqpRef): Promise<QueueView>;
  queueHistory(request: AmqpRef & { range: MetricsRange }): Promise<LagPoint[]>;
  createQueue(
    request: QueueFields & DryRun,
  ): Promise<{ dryRun: boolean; queue: QueueView | null; warnings: string[] }>;
  peekQueue(request: AmqpRef & { limit: number; maxValueBytes?: number }): Promise<{ items: QueueMessage[] }>;
  getQueueMessage(
    request: QueueMessageRef & { maxValueBytes?: number },
  ): Promise<QueueMessage & { state: Standing }>;
  resendQueueMessage(request: ResendRequest): Promise<ResendOutcome>;
  purgeQueue(request: AmqpRef & DryRun): Promise<AmqpRemoval>;
  deleteQueue(request: AmqpRef & DryRun): Promise<AmqpRemoval>;
  redriveQueue(request: RedriveRequest): Promise<RedrivePlan>;

  listExchanges(request: PageRequest & { vhost?: string; search?: string }): Promise<Counted<ExchangeView>>;
  getExchange(request: AmqpRef): Promise<ExchangeView>;
  createExchange(request: ExchangeFields): Promise<ExchangeView>;
  deleteExchange(request: AmqpRef & DryRun): Promise<AmqpRemoval>;
  testRoute(request: AmqpRef & { routingKey: string; headers: Fields }): Promise<RouteView>;

  listBindings(request: BindingListRequest): Promise<Counted<BindingView>>;
  createBinding(request: BindingFields): Promise<BindingView>;
  deleteBinding(request: { id: string } & DryRun): Promise<AmqpRemoval>;

  importDefinitions(request: Definitions & DryRun): Promise<ImportReport>;
}

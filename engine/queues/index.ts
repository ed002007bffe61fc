import { randomUUID } from "node:crypto";
import type { Coordinator } from "../cluster/coordinator";
import { Repeater } from "../common/repeater";
import { rideOutFailover } from "../topics/routing/failover";
import type { Namespace, Protocol, Topic, Topics } from "../topics/types";
import { ClusterRun } from "./cluster-run";
import { ConsumerHandle } from "./consumers/handle";
import { Links } from "./consumers/links";
import type { QueueContext } from "./context";
import { declareQueue } from "./declare";
import { type Definition, Definitions } from "./definitions";
import { QueueHolder } from "./holds";
import { Homes } from "./home/homes";
import { HomeOperations } from "./home/operations";
import { Processes } from "./processes";
import { OrderedOutlet } from "./publishing/outlet";
import { Shipments } from "./publishing/shipments";
import { HotBatches } from "./sources/hot-batches";
import { LogAccess } from "./sources/log-access";
import type { Peeked } from "./state/peek";
import type {
  Consumer,
  ConsumerOptions,
  Look,
  Outlet,
  Process,
  QueueDefinition,
  QueueKind,
  QueueRequest,
  QueueStatus,
  Queues,
  QueueWatcher,
  Receiver,
  Sighting,
} from "./types";

type Host = Pick<QueueContext, "topics" | "cluster" | "logger" | "traffic">;

/** On a single node, the queues of earlier processes are gone when it resolves. A cluster waits for nothing. */
export async function openQueues(host: Host, coordinator: Coordinator): Promise<QueueService> {
  const service = new QueueService({
    ...host,
    processes: new Processes(coordinator, new ClusterRun(host.cluster)),
    definitions: new Definitions(host, host.logger),
    kinds: new Map(),
    logs: new LogAccess(host),
    hot: new HotBatches(),
  });
  if (!host.cluster.isClustered) await service.recover();
  return service;
}

export class QueueService implements Queues {
  isClosed = false;
  readonly operations: HomeOperations;
  readonly shipments: Shipments;
  readonly topics: Topics;
  private readonly homes: Homes;
  private readonly links: Links;
  private readonly repeaters: Repeater[];

  constructor(private readonly context: QueueContext) {
    const { logger, processes, topics } = context;
    this.topics = topics;
    this.homes = new Homes(context);
    this.operations = new HomeOperations(context, this.homes);
    this.shipments = new Shipments(context);
    this.links = new Links(context, this.homes);
    topics.addHolder(new QueueHolder(context, this.operations));
    const every = (pauseMs: number, name: string, job: () => unknown): Repeater =>
      new Repeater({ name, pauseMs, logger, job: async () => void (await job()) });
    this.repeaters = [
      every(250, "queue review", () => this.homes.review()),
      every(250, "consumer review", () => [processes.observe(), processes.run.review(), this.links.review()]),
      every(2_000, "consumer audit", () => this.links.audit()),
      every(1_000, "queue tidying", () => this.homes.shards.map((shard) => shard.tidy())),
    ];
  }

  get process(): Process {
    return this.context.processes.own;
  }

  get isCurrent(): boolean {
    return this.context.definitions.table.isCurrent;
  }

  whenCurrent(): Promise<void> {
    return this.context.definitions.table.whenCurrent();
  }

  get run(): Process {
    const { cluster, processes } = this.context;
    return cluster.isClustered ? { ...processes.run.newest, isWholeRun: true } : this.process;
  }

  get knowsRun(): boolean {
    return this.context.processes.run.isKnown;
  }

  whenRunKnown(): Promise<void> {
    return this.context.processes.run.known;
  }

  isAlive(process: Process): boolean {
    return this.context.processes.isAlive(process);
  }

  register<Data>(name: string, kind: QueueKind<Data>): void {
    this.context.kinds.set(name, kind as QueueKind);
    this.homes.onKindRegistered(name);
  }

  watch(watcher: QueueWatcher): void {
    this.context.definitions.watchers.push(watcher);
  }

  find<Data>(kind: string, namespace: Namespace, name: string): QueueDefinition<Data> | undefined {
    return this.context.definitions.find(kind, namespace, name) as QueueDefinition<Data> | undefined;
  }

  findById(id: string): QueueDefinition | undefined {
    return this.context.definitions.byId.get(id);
  }

  *all<Data>(kind: string): Generator<QueueDefinition<Data>> {
    for (const queue of this.context.definitions.byId.values()) {
      if (queue.kind === kind) yield queue as QueueDefinition<Data>;
    }
  }

  onTopic(topic: Topic): readonly QueueDefinition[] {
    return this.context.definitions.onTopic(topic.id);
  }

  topicOf(queue: QueueDefinition): Topic | undefined {
    return (queue as Definition).topic;
  }

  async declare<Data>(request: QueueRequest<Data>): Promise<QueueDefinition<Data>> {
    await this.homes.create();
    return (await declareQueue(this.context, request)) as QueueDefinition<Data>;
  }

  delete(queue: QueueDefinition, only: { ifUnused?: boolean; ifEmpty?: boolean } = {}): Promise<number> {
    return this.operations.delete(queue as Definition, only);
  }

  purge(queue: QueueDefinition): Promise<number> {
    return this.operations.purge(queue as Definition, randomUUID());
  }

  status(queue: QueueDefinition, { touch = false } = {}): Promise<QueueStatus> {
    return this.operations.status(queue as Definition, touch);
  }

  statuses(queues: readonly QueueDefinition[]): Promise<Map<string, QueueStatus>> {
    return this.operations.statuses(queues as readonly Definition[]);
  }

  statusHere(queue: QueueDefinition): QueueStatus | undefined {
    return this.operations.statusesHere([queue.id])[0]?.[1];
  }

  peek(queue: QueueDefinition, limit: number): Promise<Peeked[]> {
    return this.operations.peek(queue as Definition, limit);
  }

  lookAt(queue: QueueDefinition, look: Look): Promise<Sighting | undefined> {
    return this.operations.lookAt(queue as Definition, look);
  }

  consume(queue: QueueDefinition, options: ConsumerOptions, receiver: Receiver): Promise<Consumer> {
    return new ConsumerHandle(this.links.attachTo(queue as Definition), options, receiver).open();
  }

  get failoverMs(): number {
    return this.context.cluster.failoverMs;
  }

  outlet(protocol: Protocol): Outlet {
    return new OrderedOutlet(this.context, this, protocol);
  }

  /** A node whose queues cannot be loaded still serves its topics. */
  async recover(): Promise<void> {
    try {
      await rideOutFailover(this.context.cluster.failoverMs, () => this.whenCurrent());
      await this.homes.whenLoaded();
      await this.homes.review();
    } catch (error) {
      this.context.logger.error({ err: error }, "The queues are not ready");
    }
  }

  async close(): Promise<void> {
    this.isClosed = this.links.isClosed = true;
    await Promise.all(this.repeaters.map((repeater) => repeater.stop()));
    this.context.processes.run.giveUp();
    await this.homes.close();
    await this.context.definitions.table.close();
  }
}

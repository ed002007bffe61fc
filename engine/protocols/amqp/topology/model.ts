/** One node's AMQP model, for its connections and its admin interface. */
import type { Logger } from "../../../common/logger";
import { Repeater } from "../../../common/repeater";
import { SetMap } from "../../../common/set-map";
import type { QueueDefinition } from "../../../queues/types";
import type { Broker } from "../../../types";
import { DeadLetters } from "../queues/dead-letters";
import { QueueDirectory } from "../queues/directory";
import { registerKinds } from "../queues/kinds";
import { QueueService } from "../queues/queue-service";
import { Router } from "../routing/router";
import { Bindings } from "./bindings";
import { Exchanges } from "./exchanges";
import { Hosts } from "./hosts";
import { Janitor, SWEEP_PAUSE_MS } from "./janitor";
import { Session } from "./session";
import { Topology } from "./topology";
import type { HostSession, VirtualHosts } from "./types";

export class AmqpModel implements VirtualHosts {
  readonly topology: Topology;
  readonly directory: QueueDirectory;
  readonly router: Router;
  readonly hosts: Hosts;
  readonly exchanges: Exchanges;
  readonly bindings: Bindings;
  readonly queues: QueueService;
  readonly deadLetters: DeadLetters;
  /** What queues have dropped or dead-lettered here, since the node started. */
  readonly drops = { rejected: 0, expired: 0, maxlen: 0, delivery_limit: 0 };

  private readonly janitor: Janitor;
  /** By the id of a host, what tells each of its sessions that it is gone. */
  private readonly farewells = new SetMap<string, () => void>();
  private readonly repeaters: Repeater[] = [];
  private readonly stopKinds: () => void;

  constructor(
    private readonly broker: Broker,
    private readonly logger: Logger,
    { sweepPauseMs = SWEEP_PAUSE_MS } = {},
  ) {
    const topology = new Topology(broker, logger);
    this.topology = topology;
    this.directory = new QueueDirectory(broker.queues);
    this.router = new Router(topology, this.directory, broker.queues);
    this.janitor = new Janitor(broker, topology, logger, sweepPauseMs);
    this.hosts = new Hosts(topology, this.janitor);
    this.exchanges = new Exchanges(broker, topology, this.janitor);
    this.bindings = new Bindings(topology, this.exchanges, this.directory, this.janitor);
    this.queues = new QueueService(broker, topology, this.directory, this.janitor, logger);
    this.deadLetters = new DeadLetters(broker.queues, broker.access, topology, this.router, logger);
    this.stopKinds = registerKinds(broker.queues, this, logger);
    topology.watch({
      onHostRemoved: ({ id }) => {
        for (const farewell of this.farewells.get(id)) queueMicrotask(farewell);
      },
    });
  }

  get version(): number {
    return this.router.version + this.broker.access.version;
  }

  get isCurrent(): boolean {
    return this.topology.isCurrent;
  }

  whenCurrent(): Promise<void> {
    return this.topology.whenCurrent();
  }

  async open(vhost: string, onDeleted: () => void): Promise<HostSession | undefined> {
    await this.whenCurrent();
    const host = this.topology.hostsByName.get(vhost);
    if (!host) return undefined;
    const farewell = (): void => onDeleted();
    this.farewells.add(host.id, farewell);
    return new Session(this, host, () => this.farewells.delete(host.id, farewell));
  }

  onRefused(batch: Buffer, full: readonly QueueDefinition[]): Promise<void> {
    return this.deadLetters.ofRefusedPublish(batch, full);
  }

  /** Runs a background job until this closes. */
  repeat(name: string, pauseMs: number, job: () => Promise<void>): void {
    this.repeaters.push(new Repeater({ name, pauseMs, logger: this.logger, job }));
  }

  async close(): Promise<void> {
    this.stopKinds();
    this.queues.close();
    await Promise.all(this.repeaters.map((repeater) => repeater.stop()));
    await Promise.all([this.janitor.close(), this.topology.table.close()]);
  }
}

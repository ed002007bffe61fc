/** Follows a message through exchanges to its queues, and remembers the answer until something changes. */
import type { QueueDefinition, Queues, Targets } from "../../../queues/types";
import { delayMsIn } from "../queues/delay-header";
import { DELAY_KIND, delayQueueOf, QUEUE_KIND, type QueueDirectory } from "../queues/directory";
import { DELAYED_TYPE, type ExchangeEntry, type HostEntry } from "../topology/entries";
import type { Binding, Topology } from "../topology/topology";
import { type Address, type Matcher, NEW_MATCHER } from "./matchers";

/** Routes and the queues in them, counted together. Past it, all are forgotten. */
const MAX_REMEMBERED = 200_000;
export const NO_TARGETS: Targets = { partitions: [], queues: [] };

/** What one exchange did with a message. */
export interface Hop {
  readonly exchange: ExchangeEntry;
  readonly bindings: readonly Binding[];
  /** Where the message went on to, since no binding matched. */
  readonly alternate?: ExchangeEntry | undefined;
}

/** What routes from one exchange depend on, through all that it leads to. */
interface Reach {
  readonly readsKey: boolean;
  readonly readsHeaders: boolean;
  readonly routes: Map<string, Targets>;
}

export class Router {
  private queueChanges = 0;
  /** Made at an exchange's first message, and then kept up to date. */
  private readonly matchers = new Map<string, Matcher>();
  private readonly reaches = new Map<ExchangeEntry, Reach>();
  private readonly targetsByIds = new Map<string, Targets>();
  private rememberedAt = 0;
  private rememberedCount = 0;

  constructor(
    private readonly topology: Topology,
    private readonly directory: QueueDirectory,
    private readonly queues: Queues,
  ) {
    topology.watch({
      onBindingAdded: (binding) => this.matchers.get(binding.sourceId)?.add(binding),
      onBindingRemoved: (binding) => this.matchers.get(binding.sourceId)?.delete(binding),
      onExchangeRemoved: ({ id }) => this.matchers.delete(id),
    });
    const count = ({ kind }: QueueDefinition): void => {
      if (kind === QUEUE_KIND || kind === DELAY_KIND) this.queueChanges++;
    };
    queues.watch({ onQueueAdded: count, onQueueRemoved: count });
  }

  get version(): number {
    return this.topology.version + this.queueChanges;
  }

  readsHeaders(exchange: ExchangeEntry): boolean {
    return this.reachOf(exchange).readsHeaders;
  }

  route(exchange: ExchangeEntry, address: Address): Targets {
    const { readsKey, readsHeaders, routes } = this.reachOf(exchange);
    if (readsHeaders || address.moreKeys.length > 0) return this.targetsOf(this.follow(exchange, address));
    const key = readsKey ? address.routingKey : "";
    let targets = routes.get(key);
    if (!targets) {
      targets = this.targetsOf(this.follow(exchange, address));
      routes.set(key, targets);
      this.rememberedCount++;
    }
    return targets;
  }

  /** Where the message would end up, after any delay, and how. */
  explain(exchange: ExchangeEntry, address: Address): { hops: Hop[]; queues: QueueDefinition[] } {
    const hops: Hop[] = [];
    return { hops, queues: this.follow(exchange, address, hops) };
  }

  private follow(first: ExchangeEntry, address: Address, hops?: Hop[]): QueueDefinition[] {
    const { topology } = this;
    const found = new Set<QueueDefinition | undefined>();
    // A set visits what is added while it is walked, and each exchange once, which ends any cycle.
    const exchanges = new Set<ExchangeEntry | undefined>([first]);
    for (const exchange of exchanges) {
      if (!exchange) continue;
      if (exchange.name === "") {
        const host = topology.hostsById.get(exchange.hostId) as HostEntry;
        for (const key of [address.routingKey, ...address.moreKeys])
          found.add(this.directory.find(host, key));
        hops?.push({ exchange, bindings: [] });
      } else if (!hops && exchange.type === DELAYED_TYPE && delayMsIn(address.headers) > 0) {
        found.add(delayQueueOf(this.queues, exchange.id));
      } else {
        const bindings = this.matchesOf(exchange, address);
        for (const { destinationType, destinationId } of bindings) {
          if (destinationType === "queue") found.add(this.queues.findById(destinationId));
          else exchanges.add(topology.exchangeById(destinationId));
        }
        const alternate = bindings.length === 0 ? this.alternateOf(exchange) : undefined;
        exchanges.add(alternate);
        hops?.push({ exchange, bindings: [...new Set(bindings)], alternate });
      }
    }
    return [...found].filter((queue) => queue !== undefined);
  }

  private matchesOf({ id, matchType }: ExchangeEntry, address: Address): Binding[] {
    let matcher = this.matchers.get(id);
    if (!matcher) {
      matcher = NEW_MATCHER[matchType]();
      for (const binding of this.topology.bindingsFrom.get(id)) matcher.add(binding);
      this.matchers.set(id, matcher);
    }
    const bindings: Binding[] = [];
    matcher.match(address, bindings);
    return bindings.filter((binding) => this.topology.isLive(binding));
  }

  private alternateOf({ hostId, alternate }: ExchangeEntry): ExchangeEntry | undefined {
    return alternate === undefined ? undefined : this.topology.exchange(hostId, alternate);
  }

  private targetsOf(queues: QueueDefinition[]): Targets {
    if (queues.length === 0) return NO_TARGETS;
    const ids = queues
      .map(({ id }) => id)
      .sort()
      .join();
    let targets = this.targetsByIds.get(ids);
    if (!targets) {
      targets = { partitions: NO_TARGETS.partitions, queues };
      this.targetsByIds.set(ids, targets);
      this.rememberedCount += queues.length;
    }
    return targets;
  }

  private reachOf(first: ExchangeEntry): Reach {
    if (this.rememberedAt !== this.version || this.rememberedCount > MAX_REMEMBERED) {
      this.reaches.clear();
      this.targetsByIds.clear();
      this.rememberedAt = this.version;
      this.rememberedCount = 0;
    }
    const known = this.reaches.get(first);
    if (known) return known;
    const reach = { readsKey: false, readsHeaders: false, routes: new Map<string, Targets>() };
    const exchanges = new Set<ExchangeEntry | undefined>([first]);
    for (const exchange of exchanges) {
      if (!exchange) continue;
      reach.readsKey ||= exchange.matchType !== "fanout";
      reach.readsHeaders ||= exchange.matchType === "headers" || exchange.type === DELAYED_TYPE;
      exchanges.add(this.alternateOf(exchange));
      for (const { destinationId } of this.topology.exchangeBindingsFrom.get(exchange.id))
        exchanges.add(this.topology.exchangeById(destinationId));
    }
    this.reaches.set(first, reach);
    return reach;
  }
}

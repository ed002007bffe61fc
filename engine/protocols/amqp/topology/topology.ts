/** This node's copy of the hosts, exchanges and bindings. It takes entries in any order. */
import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { SetMap } from "../../../common/set-map";
import { SharedTable } from "../../../topics/shared-table";
import type { SharedEntries } from "../../../topics/shared-table-types";
import type { Broker } from "../../../types";
import { builtInExchangesOf, DEFAULT_HOST } from "./built-in";
import { type BindingEntry, decodeEntry, type ExchangeEntry, type HostEntry, TABLE_NAME } from "./entries";

export interface Binding extends BindingEntry {
  readonly key: string;
}

export interface TopologyWatcher {
  onBindingAdded?(binding: Binding): void;
  onBindingRemoved?(binding: Binding): void;
  onExchangeRemoved?(exchange: ExchangeEntry): void;
  onHostRemoved?(host: HostEntry): void;
}

export class Topology {
  readonly table: SharedEntries;
  /** Rises with every change. */
  version = 0;
  /** Then what seems to be missing may exist. */
  hasUnreadableEntries = false;

  readonly hostsByName = new Map<string, HostEntry>();
  readonly hostsById = new Map<string, HostEntry>();
  /** With those that have lapsed and wait to be collected. */
  readonly exchangesById = new Map<string, ExchangeEntry>();
  /** By key. */
  readonly bindings = new Map<string, Binding>();
  /** By the id of that end. The other end may be gone. */
  readonly bindingsFrom = new SetMap<string, Binding>();
  readonly bindingsTo = new SetMap<string, Binding>();
  readonly exchangeBindingsFrom = new SetMap<string, Binding>();
  /** The ids of the exchanges that have a stamp. */
  readonly stamped = new Set<string>();

  private readonly exchangesByHost = new Map<string, Map<string, ExchangeEntry>>();
  private readonly storedExchanges = new Map<string, ExchangeEntry>();
  private readonly watchers: TopologyWatcher[] = [];

  constructor(
    private readonly broker: Broker,
    private readonly logger: Logger,
  ) {
    this.setHost(DEFAULT_HOST.name, DEFAULT_HOST);
    this.table = new SharedTable(broker, logger, {
      name: TABLE_NAME,
      apply: (key, value) => this.apply(key, value),
    });
  }

  get isCurrent(): boolean {
    return this.table.isCurrent && this.broker.queues.isCurrent && this.broker.queues.knowsRun;
  }

  /** Then an entry that this node has just been given may not have reached the others. */
  get isShared(): boolean {
    return this.broker.cluster.isClustered;
  }

  async whenCurrent(): Promise<void> {
    const { queues } = this.broker;
    while (!this.isCurrent)
      await Promise.all([this.table.whenCurrent(), queues.whenCurrent(), queues.whenRunKnown()]);
  }

  watch(watcher: TopologyWatcher): void {
    this.watchers.push(watcher);
  }

  hasLapsed({ hostId, boundTo }: ExchangeEntry): boolean {
    return !this.hostsById.has(hostId) || (boundTo !== undefined && !this.broker.queues.isAlive(boundTo));
  }

  exchange(hostId: string, name: string): ExchangeEntry | undefined {
    return this.unlessLapsed(this.exchangesByHost.get(hostId)?.get(name));
  }

  exchangeById(id: string): ExchangeEntry | undefined {
    return this.unlessLapsed(this.exchangesById.get(id));
  }

  exchangesOf(hostId: string): ExchangeEntry[] {
    return [...(this.exchangesByHost.get(hostId)?.values() ?? [])].filter((each) => !this.hasLapsed(each));
  }

  /** Whether both its ends exist. */
  isLive({ sourceId, destinationType, destinationId }: BindingEntry): boolean {
    const destination =
      destinationType === "queue"
        ? this.broker.queues.findById(destinationId)
        : this.exchangeById(destinationId);
    return destination !== undefined && this.exchangeById(sourceId) !== undefined;
  }

  private unlessLapsed(exchange: ExchangeEntry | undefined): ExchangeEntry | undefined {
    return exchange && !this.hasLapsed(exchange) ? exchange : undefined;
  }

  private apply(key: string, value: Buffer | null): void {
    const decoded = <Entry>(): Entry | undefined => (value ? decodeEntry<Entry>(value) : undefined);
    const name = key.slice(2);
    this.version++;
    try {
      if (key.startsWith("h/")) this.setHost(name, decoded());
      else if (key.startsWith("x/")) this.setExchange(key, decoded());
      else if (key.startsWith("b/")) this.setBinding(key, decoded());
      else if (key.startsWith("s/")) this.stamped[value ? "add" : "delete"](name);
    } catch (error) {
      this.hasUnreadableEntries = true;
      this.logger.error({ key, error: messageOf(error) }, "An entry of the AMQP topology cannot be read");
    }
  }

  private setHost(name: string, host: HostEntry | undefined): void {
    const old = this.hostsByName.get(name);
    if (old?.id === host?.id) return;
    if (old) {
      this.hostsByName.delete(name);
      this.hostsById.delete(old.id);
      for (const exchange of builtInExchangesOf(old)) this.removeExchange(exchange);
      for (const watcher of this.watchers) watcher.onHostRemoved?.(old);
    }
    if (!host) return;
    this.hostsByName.set(name, host);
    this.hostsById.set(host.id, host);
    for (const exchange of builtInExchangesOf(host)) this.addExchange(exchange);
  }

  private setExchange(key: string, exchange: ExchangeEntry | undefined): void {
    const old = this.storedExchanges.get(key);
    if (old?.id === exchange?.id) return;
    this.storedExchanges.delete(key);
    if (old) this.removeExchange(old);
    if (!exchange) return;
    this.storedExchanges.set(key, exchange);
    this.addExchange(exchange);
  }

  private addExchange(exchange: ExchangeEntry): void {
    const ofHost = this.exchangesByHost.get(exchange.hostId) ?? new Map<string, ExchangeEntry>();
    this.exchangesByHost.set(exchange.hostId, ofHost.set(exchange.name, exchange));
    this.exchangesById.set(exchange.id, exchange);
  }

  private removeExchange(exchange: ExchangeEntry): void {
    const ofHost = this.exchangesByHost.get(exchange.hostId);
    if (ofHost?.delete(exchange.name) && ofHost.size === 0) this.exchangesByHost.delete(exchange.hostId);
    this.exchangesById.delete(exchange.id);
    for (const watcher of this.watchers) watcher.onExchangeRemoved?.(exchange);
  }

  /** The key is a hash of the entry, so one that is written again has not changed. */
  private setBinding(key: string, entry: BindingEntry | undefined): void {
    const old = this.bindings.get(key);
    const binding = old ?? (entry && { ...entry, key });
    if (!binding || (old && entry)) return;
    const change = entry ? "add" : "delete";
    if (entry) this.bindings.set(key, binding);
    else this.bindings.delete(key);
    this.bindingsFrom[change](binding.sourceId, binding);
    this.bindingsTo[change](binding.destinationId, binding);
    if (binding.destinationType === "exchange") this.exchangeBindingsFrom[change](binding.sourceId, binding);
    for (const watcher of this.watchers) watcher[entry ? "onBindingAdded" : "onBindingRemoved"]?.(binding);
  }
}

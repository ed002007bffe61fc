import { requireWithinLimit } from "../../../common/node-limits";
import type { Change } from "../../../topics/internal-table";
import { type QueueDirectory, requireAccess } from "../queues/directory";
import { checkMatchMode } from "../routing/headers-matcher";
import { isBuiltIn } from "./built-in";
import {
  type BindingEntry,
  bindingKey,
  type ExchangeEntry,
  encodeEntry,
  exchangeKey,
  type HostEntry,
  newId,
  packTable,
  stampKey,
} from "./entries";
import type { Exchanges } from "./exchanges";
import type { Janitor } from "./janitor";
import { cleanName, notFound, refuseDefaultExchange } from "./refusals";
import type { Topology } from "./topology";
import type { BindingRequest } from "./types";

export function entryOf(request: BindingRequest, sourceId: string, destinationId: string): BindingEntry {
  const { destinationType, routingKey } = request;
  const sorted = new Map([...request.arguments].sort(([a], [b]) => (a < b ? -1 : 1)));
  return { sourceId, destinationType, destinationId, routingKey, arguments: packTable(sorted) };
}

export function refuseDefaultEnds({ source, destinationType, destination }: BindingRequest): void {
  refuseDefaultExchange(cleanName(source));
  if (destinationType === "exchange") refuseDefaultExchange(cleanName(destination));
}

/** `sessionId` is that of the connection that asks, if one does. */
export class Bindings {
  constructor(
    private readonly topology: Topology,
    private readonly exchanges: Exchanges,
    private readonly directory: QueueDirectory,
    private readonly janitor: Janitor,
  ) {}

  async add(host: HostEntry, request: BindingRequest, sessionId?: string): Promise<BindingEntry> {
    const { topology } = this;
    const { table } = topology;
    for (;;) {
      await this.prepare(host, request);
      const source = topology.exchange(host.id, cleanName(request.source));
      if (!source) throw notFound("exchange", cleanName(request.source), host.name);
      const destinationId = this.destinationIdOf(host, request, sessionId);
      if (!destinationId) throw notFound(request.destinationType, cleanName(request.destination), host.name);
      if (source.matchType === "headers") checkMatchMode(request.arguments);

      const entry = entryOf(request, source.id, destinationId);
      const key = bindingKey(entry);
      if (table.get(key) && !topology.isShared) return entry;
      if (!table.get(key)) requireWithinLimit("exchanges and bindings", table.size + 1);
      const { changes, expected } = this.claim(source);
      if (!(await table.write([[key, encodeEntry(entry)], ...changes], expected))) continue;
      if (!topology.isLive(entry)) this.janitor.note(destinationId);
      return entry;
    }
  }

  /** One that does not exist is no failure. */
  async remove(host: HostEntry, request: BindingRequest, sessionId?: string): Promise<void> {
    await this.prepare(host, request);
    const key = this.keyOf(host, request, sessionId);
    if (key) await this.removeByKey(key);
  }

  has(host: HostEntry, request: BindingRequest, sessionId?: string): boolean {
    const key = this.keyOf(host, request, sessionId);
    return key !== undefined && this.topology.table.get(key) !== undefined;
  }

  async removeByKey(key: string): Promise<void> {
    if (!this.topology.table.get(key)) return;
    await this.topology.table.write([[key, null]]);
    await this.janitor.tidy();
  }

  private keyOf(host: HostEntry, request: BindingRequest, sessionId?: string): string | undefined {
    const source = this.topology.exchange(host.id, cleanName(request.source));
    const destinationId = source && this.destinationIdOf(host, request, sessionId);
    return source && destinationId ? bindingKey(entryOf(request, source.id, destinationId)) : undefined;
  }

  private async prepare(host: HostEntry, request: BindingRequest): Promise<void> {
    refuseDefaultEnds(request);
    await this.exchanges.find(host, cleanName(request.source));
  }

  private destinationIdOf(host: HostEntry, request: BindingRequest, sessionId?: string): string | undefined {
    const name = cleanName(request.destination);
    if (request.destinationType === "exchange") return this.topology.exchange(host.id, name)?.id;
    const queue = this.directory.find(host, name);
    if (queue) requireAccess(queue, sessionId);
    return queue?.id;
  }

  /** Of a bind and a concurrent deletion of its source for being unused, the later one finds out and looks again. */
  private claim({ id, hostId, name }: ExchangeEntry): { changes: Change[]; expected: Change[] } {
    if (isBuiltIn(name)) return { changes: [], expected: [] };
    const key = exchangeKey(hostId, name);
    return {
      changes: [[stampKey(id), encodeEntry({ stamp: newId() })]],
      expected: [[key, this.topology.table.get(key) ?? null]],
    };
  }
}

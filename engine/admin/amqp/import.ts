/**
 * Makes what a definitions file has and the broker lacks. It changes nothing that exists, so it can be run again.
 * A dry run makes the same checks, against what the earlier steps would have made.
 */

import { hasCode, messageOf } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { forEachConcurrently } from "../../common/serial";
import { named, requireRedeclarable } from "../../protocols/amqp/queues/queue-service";
import { checkMatchMode } from "../../protocols/amqp/routing/headers-matcher";
import { entryOf, refuseDefaultEnds } from "../../protocols/amqp/topology/bindings";
import { builtInExchangesOf } from "../../protocols/amqp/topology/built-in";
import {
  bindingKey,
  type ExchangeEntry,
  type HostEntry,
  packTable,
} from "../../protocols/amqp/topology/entries";
import { planExchange } from "../../protocols/amqp/topology/exchanges";
import { planHost } from "../../protocols/amqp/topology/hosts";
import { cleanName, notFound, preconditionFailed } from "../../protocols/amqp/topology/refusals";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import { textOf } from "../../protocols/amqp/wire/field-table";
import { capitalized, quoted } from "../words";
import { bindingRequestOf, declarationOf, exchangeRequestOf } from "./requests";
import type { Rights } from "./rights";
import type { AmqpScope } from "./scope";
import type { BindingFields, Definitions, ImportReport, VhostFields } from "./types";

const CONCURRENCY = 256;

/** What makes the thing, unless it exists. */
type Step = (() => Promise<unknown>) | undefined;

const noCounts = (): ImportReport["created"] => ({ vhosts: 0, exchanges: 0, queues: 0, bindings: 0 });
const placeOf = (host: HostEntry, name: string): string => `${host.id}/${cleanName(name)}`;

export class DefinitionsImport {
  readonly report: ImportReport;
  /** What is planned. The real thing counts first, once it exists. */
  private readonly hosts = new Map<string, HostEntry>();
  private readonly exchanges = new Map<string, ExchangeEntry>();
  private readonly queues = new Map<string, string>();
  private readonly bindingKeys = new Set<string>();

  constructor(
    private readonly scope: AmqpScope,
    private readonly rights: Rights,
    dryRun: boolean,
  ) {
    this.report = { dryRun, created: noCounts(), unchanged: noCounts(), leftOut: [], warnings: [] };
  }

  async run({ vhosts, exchanges, queues, bindings }: Definitions): Promise<ImportReport> {
    await this.each("vhosts", vhosts, (fields) => this.planHost(fields));
    await this.each("exchanges", exchanges, (fields) => this.planExchange(fields));
    await this.each("queues", queues, (fields) => this.planQueue(fields));
    await this.each("bindings", bindings, (fields) => this.planBinding(fields));
    return this.report;
  }

  private async each<Fields extends Definitions[keyof Definitions][number]>(
    list: keyof Definitions,
    all: readonly Fields[],
    plan: (fields: Fields) => Step,
  ): Promise<void> {
    const { dryRun, created, unchanged, leftOut } = this.report;
    const pacer = new Pacer();
    await forEachConcurrently(all, dryRun ? 1 : CONCURRENCY, async (fields) => {
      if (pacer.due) await pacer.rest();
      try {
        const step = plan(fields);
        if (!dryRun) await step?.();
        (step ? created : unchanged)[list]++;
      } catch (error) {
        const isRefusal = ["INVALID_ARGUMENT", "VHOST_NOT_FOUND", "FORBIDDEN"].some((code) =>
          hasCode(error, code),
        );
        if (!isRefusal && !(error instanceof AmqpError)) throw error;
        leftOut.push({
          kind: list.slice(0, -1),
          vhost: "vhost" in fields ? fields.vhost : null,
          name: "source" in fields ? `${fields.source} → ${fields.destination}` : fields.name,
          reason: capitalized(error instanceof AmqpError ? error.explanation : messageOf(error)),
        });
      }
    });
  }

  private host(name: string): HostEntry {
    const { scope } = this;
    this.rights.requireEntry(name);
    return scope.model.topology.hostsByName.get(name) ?? this.hosts.get(name) ?? scope.host(name);
  }

  private exchange(host: HostEntry, name: string): ExchangeEntry | undefined {
    return (
      this.scope.model.topology.exchange(host.id, cleanName(name)) ?? this.exchanges.get(placeOf(host, name))
    );
  }

  private warnOfUnusedPolicy(kind: string, name: string): void {
    this.report.warnings.push(`The ${kind} ${quoted(name)} exists, so it does not get what its policy sets.`);
  }

  planHost({ name, defaultQueueType }: VhostFields): Step {
    const { topology, hosts } = this.scope.model;
    const existing = topology.hostsByName.get(name) ?? this.hosts.get(name);
    if (!existing || !this.rights.sight.hasVhost(name)) this.rights.identity.require("manage", "vhost", name);
    if (existing && existing.defaultQueueType !== defaultQueueType) {
      this.report.warnings.push(
        `The virtual host ${quoted(name)} keeps ${existing.defaultQueueType} as its default queue type. ` +
          `Clients must name the type when they declare a ${defaultQueueType} queue.`,
      );
    }
    if (existing) return undefined;
    const host = planHost(name, defaultQueueType);
    this.hosts.set(name, host);
    for (const exchange of builtInExchangesOf(host))
      this.exchanges.set(placeOf(host, exchange.name), exchange);
    return () => hosts.declare(host);
  }

  planExchange(fields: Definitions["exchanges"][number]): Step {
    const host = this.host(fields.vhost);
    const request = exchangeRequestOf(fields);
    this.rights.identity.require("manage", "exchange", cleanName(fields.name), host.name);
    const existing = this.exchange(host, fields.name);
    const planned = planExchange(host, request, existing);
    const alternate = textOf(request.policy?.get("alternate-exchange"));
    if (planned.alternate !== (alternate ?? planned.alternate))
      this.warnOfUnusedPolicy("exchange", fields.name);
    if (existing) return undefined;
    this.rights.requireNewExchange(host.name, planned);
    this.exchanges.set(placeOf(host, fields.name), planned);
    return () => this.scope.model.exchanges.declare(host, request);
  }

  planQueue(fields: Definitions["queues"][number]): Step {
    const { model, broker } = this.scope;
    const host = this.host(fields.vhost);
    const declaration = named(host, this.rights.signed(declarationOf(fields)));
    const { name, policy } = declaration;
    this.rights.identity.require("manage", "topic", name, host.name);
    const place = placeOf(host, name);
    const earlier = this.queues.get(place);
    if (earlier === JSON.stringify(fields)) return undefined;
    if (earlier) throw preconditionFailed("the file has it twice, with different settings");
    const existing = model.directory.find(host, name);
    if (existing) {
      requireRedeclarable(host, declaration, existing);
      if (policy && packTable(policy) !== existing.data.policy) this.warnOfUnusedPolicy("queue", name);
      return undefined;
    }
    const planned = model.queues.plan(host, declaration);
    this.rights.requireNewQueue(planned);
    if (planned.namespace === "default" && broker.topics.find(name))
      this.report.warnings.push(`A topic ${quoted(name)} exists, so the queue of that name reads it.`);
    this.queues.set(place, JSON.stringify(fields));
    return () => model.queues.declare(host, declaration);
  }

  planBinding(fields: BindingFields): Step {
    const { directory, topology, bindings } = this.scope.model;
    const host = this.host(fields.vhost);
    const request = bindingRequestOf(fields);
    const { destinationType, destination } = request;
    // Every queue is bound to the default exchange under its own name.
    if (request.source === "" && destinationType === "queue" && request.routingKey === destination)
      return undefined;
    refuseDefaultEnds(request);
    const ends = { source: cleanName(request.source), destinationType, destination: cleanName(destination) };
    this.rights.requireBinding(host.name, ends);
    const source = this.exchange(host, request.source);
    if (!source) throw notFound("exchange", request.source, host.name);
    const place = placeOf(host, destination);
    const destinationId =
      destinationType === "exchange"
        ? this.exchange(host, destination)?.id
        : (directory.find(host, cleanName(destination))?.id ?? (this.queues.has(place) ? place : undefined));
    if (!destinationId) throw notFound(destinationType, destination, host.name);
    if (source.matchType === "headers") checkMatchMode(request.arguments);
    const key = bindingKey(entryOf(request, source.id, destinationId));
    if (topology.bindings.has(key) || this.bindingKeys.has(key)) return undefined;
    this.bindingKeys.add(key);
    return () => bindings.add(host, request);
  }
}

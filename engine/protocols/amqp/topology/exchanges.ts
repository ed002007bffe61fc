import { requireWithinLimit } from "../../../common/node-limits";
import type { Broker } from "../../../types";
import { declareDelayQueue } from "../queues/directory";
import { AmqpError } from "../wire/errors";
import { textOf } from "../wire/field-table";
import {
  DELAYED_TYPE,
  type ExchangeEntry,
  encodeEntry,
  exchangeKey,
  type HostEntry,
  MATCH_TYPES,
  type MatchType,
  newId,
  packTable,
  stampKey,
  unpackTable,
} from "./entries";
import type { Janitor } from "./janitor";
import {
  cleanName,
  described,
  notFound,
  preconditionFailed,
  refuseDefaultExchange,
  refuseReservedName,
  requireSameArguments,
  requireSameProperties,
} from "./refusals";
import type { Topology } from "./topology";
import type { ExchangeRequest, OnCreating } from "./types";

const ALTERNATE = "alternate-exchange";
const DELAYED_AS = "x-delayed-type";
const USED_ARGUMENTS = [ALTERNATE, DELAYED_AS];

const matchTypeNamed = (name: string | undefined): MatchType | undefined =>
  MATCH_TYPES.find((type) => type === name);

/** Returns the exchange that a declare would leave, which is `existing` if there is one. Throws its refusal. */
export function planExchange(
  host: HostEntry,
  request: ExchangeRequest,
  existing: ExchangeEntry | undefined,
): ExchangeEntry {
  const { durable, autoDelete, internal, arguments: table } = request;
  const type: ExchangeEntry["type"] | undefined =
    request.type === DELAYED_TYPE ? DELAYED_TYPE : matchTypeNamed(request.type);
  if (!type) throw preconditionFailed(`unknown exchange type '${request.type}'`);
  const name = cleanName(request.name);
  refuseDefaultExchange(name);
  const subject = described("exchange", name, host.name);
  if (existing) {
    requireSameProperties(subject, {
      type: [type, existing.type],
      durable: [durable, existing.durable],
      auto_delete: [autoDelete, existing.autoDelete],
      internal: [internal, existing.internal],
    });
    const compared = type === DELAYED_TYPE ? USED_ARGUMENTS : [ALTERNATE];
    requireSameArguments(subject, compared, table, unpackTable(existing.arguments));
    return existing;
  }
  refuseReservedName("exchange", name);
  const alternate = request.policy?.get(ALTERNATE) ?? table.get(ALTERNATE);
  if (alternate && alternate.type !== "longstr")
    throw preconditionFailed(`invalid type '${alternate.type}' for arg '${ALTERNATE}' in ${subject}`);
  const matchType = matchTypeNamed(type === DELAYED_TYPE ? textOf(table.get(DELAYED_AS)) : type);
  if (!matchType)
    throw preconditionFailed(`Invalid argument, '${DELAYED_AS}' must be an existing exchange type`);
  const properties = { type, matchType, durable, autoDelete, internal, alternate: textOf(alternate) };
  return { id: newId(), hostId: host.id, name, ...properties, arguments: packTable(table) };
}

/** False if it has changed meanwhile. Call it in the turn in which the exchange was found. */
export function removeExchange(
  { table }: Topology,
  { id, hostId, name }: ExchangeEntry,
  only: { ifNoNewBinding: boolean },
): Promise<boolean> {
  const keys = [exchangeKey(hostId, name), stampKey(id)];
  return table.write(
    keys.map((key) => [key, null]),
    keys.slice(0, only.ifNoNewBinding ? 2 : 1).map((key) => [key, table.get(key) ?? null]),
  );
}

export class Exchanges {
  constructor(
    private readonly broker: Broker,
    private readonly topology: Topology,
    private readonly janitor: Janitor,
  ) {}

  /** An auto-delete exchange whose last queue has just gone is gone first. */
  async find(host: HostEntry, name: string): Promise<ExchangeEntry | undefined> {
    await this.topology.whenCurrent();
    if (this.topology.exchange(host.id, name)?.autoDelete) await this.janitor.tidy();
    return this.topology.exchange(host.id, name);
  }

  async check(host: HostEntry, givenName: string): Promise<void> {
    const name = cleanName(givenName);
    refuseDefaultExchange(name);
    if (!(await this.find(host, name))) throw notFound("exchange", name, host.name);
  }

  async declare(
    host: HostEntry,
    request: ExchangeRequest,
    onCreating?: OnCreating<ExchangeEntry>,
  ): Promise<ExchangeEntry> {
    const { topology } = this;
    const { queues } = this.broker;
    const name = cleanName(request.name);
    const key = exchangeKey(host.id, name);
    for (;;) {
      await this.find(host, name);
      if (!topology.hostsById.has(host.id)) throw new AmqpError("NOT_FOUND", `no vhost '${host.name}'`);
      const existing = topology.exchange(host.id, name);
      const planned = planExchange(host, request, existing);
      if (existing) return existing;
      onCreating?.(planned);
      requireWithinLimit("exchanges and bindings", topology.table.size + 1);
      const lapsed = topology.table.get(key) ?? null;
      const boundTo = planned.durable ? undefined : queues.run;
      const delays = planned.type === DELAYED_TYPE ? await declareDelayQueue(queues, planned) : undefined;
      const value = encodeEntry({ ...planned, boundTo });
      if (await topology.table.write([[key, value]], [[key, lapsed]])) return planned;
      this.janitor.note(delays?.id);
    }
  }

  async delete(host: HostEntry, givenName: string, { ifUnused }: { ifUnused: boolean }): Promise<void> {
    const { topology } = this;
    const name = cleanName(givenName);
    const subject = described("exchange", name, host.name);
    refuseDeletionOfBuiltIn(name, host);
    for (;;) {
      await topology.whenCurrent();
      const exchange = topology.exchange(host.id, name);
      if (!exchange) return;
      if (ifUnused && [...topology.bindingsFrom.get(exchange.id)].some((each) => topology.isLive(each)))
        throw preconditionFailed(`${subject} in use`);
      if (await removeExchange(topology, exchange, { ifNoNewBinding: ifUnused })) return this.janitor.tidy();
    }
  }
}

export function refuseDeletionOfBuiltIn(name: string, host: HostEntry): void {
  refuseDefaultExchange(name);
  if (!name.startsWith("amq.")) return;
  const subject = described("exchange", name, host.name);
  throw new AmqpError("ACCESS_REFUSED", `deletion of system ${subject} not allowed`);
}

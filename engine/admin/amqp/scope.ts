/** Finds what a request names, and puts AMQP's refusals in the API's terms. */
import type { Identity } from "../../access/types";
import { BrokerError } from "../../common/errors";
import { isAmqpQueue, QUEUE_KIND } from "../../protocols/amqp/queues/directory";
import type { ExchangeEntry, HostEntry } from "../../protocols/amqp/topology/entries";
import type { AmqpModel } from "../../protocols/amqp/topology/model";
import type { Binding } from "../../protocols/amqp/topology/topology";
import type { AmqpQueue, QueueData } from "../../protocols/amqp/topology/types";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import type { Broker } from "../../types";
import type { Served } from "../gate/types";
import { quoted, thoseThatApply } from "../words";
import { Rights, type WithRights } from "./rights";
import { type AmqpAdmin, type AmqpRef, type AmqpRemoval, DEFAULT_EXCHANGE } from "./types";

export function removal(
  dryRun: boolean,
  removes: Partial<AmqpRemoval["removes"]>,
  warnings: readonly (string | false)[] = [],
): AmqpRemoval {
  return {
    dryRun,
    removes: { queues: 0, exchanges: 0, bindings: 0, messages: 0, ...removes },
    warnings: thoseThatApply(warnings),
  };
}

export class AmqpScope {
  constructor(
    readonly broker: Broker,
    readonly model: AmqpModel,
  ) {}

  /** Wraps each call, so that it starts on a node that is current and fails only with a BrokerError. */
  serve(calls: WithRights<AmqpAdmin>): Served<AmqpAdmin> {
    const wrap =
      (call: (request: never, rights: Rights) => Promise<unknown>) =>
      async (request: never, identity: Identity) => {
        await this.model.whenCurrent();
        return call(request, new Rights(this, identity)).catch((error: unknown) => {
          if (!(error instanceof AmqpError)) throw error;
          const isConflict = error.reply === "RESOURCE_LOCKED" || error.reply === "NOT_FOUND";
          throw new BrokerError(isConflict ? "OPERATION_REFUSED" : "INVALID_ARGUMENT", error.explanation);
        });
      };
    return Object.fromEntries(
      Object.entries(calls).map(([name, call]) => [name, wrap(call)]),
    ) as unknown as Served<AmqpAdmin>;
  }

  host(name: string): HostEntry {
    const host = this.model.topology.hostsByName.get(name);
    if (!host) throw new BrokerError("VHOST_NOT_FOUND", `There is no virtual host ${quoted(name)}`);
    return host;
  }

  findQueue(ref: AmqpRef): AmqpQueue | undefined {
    const host = this.host(ref.vhost);
    const queue = this.model.directory.find(host, ref.name) ?? this.broker.queues.findById(ref.name);
    return queue && isAmqpQueue(queue) && queue.data.hostId === host.id ? queue : undefined;
  }

  findExchange(ref: AmqpRef): ExchangeEntry | undefined {
    const { topology } = this.model;
    const host = this.host(ref.vhost);
    const name = ref.name === DEFAULT_EXCHANGE ? "" : ref.name;
    const exchange = topology.exchange(host.id, name) ?? topology.exchangeById(name);
    return exchange?.hostId === host.id ? exchange : undefined;
  }

  refuseMissing(kind: "queue" | "exchange", { vhost, name }: AmqpRef): never {
    const code = kind === "queue" ? "QUEUE_NOT_FOUND" : "EXCHANGE_NOT_FOUND";
    throw new BrokerError(code, `There is no ${kind} ${quoted(name)} in the virtual host ${quoted(vhost)}`);
  }

  *queues(): Iterable<AmqpQueue> {
    const { topology, directory } = this.model;
    for (const queue of this.broker.queues.all<QueueData>(QUEUE_KIND))
      if (topology.hostsById.has(queue.data.hostId) && !directory.hasLapsed(queue)) yield queue;
  }

  live(bindings: Iterable<Binding>): Binding[] {
    return [...bindings].filter((binding) => this.model.topology.isLive(binding));
  }

  /** Of the auto-delete exchanges that these bindings are all the bindings of. */
  autoDeleteWarnings(bindings: readonly Binding[], rights: Rights): string[] {
    const { topology } = this.model;
    const going = new Set(bindings);
    return [...new Set(bindings.map(({ sourceId }) => topology.exchangeById(sourceId)))].flatMap((source) =>
      source?.autoDelete &&
      rights.seesExchange(source) &&
      this.live(topology.bindingsFrom.get(source.id)).every((each) => going.has(each))
        ? `The exchange ${quoted(source.name)} deletes itself when it loses its last binding.`
        : [],
    );
  }
}

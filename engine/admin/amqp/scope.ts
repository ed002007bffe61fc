/** Finds what a request names, and puts AMQP's refusals in the API's terms. */
import { BrokerError, type ErrorCode } from "../../common/errors";
import { QUEUE_KIND } from "../../protocols/amqp/queues/directory";
import type { ExchangeEntry, HostEntry } from "../../protocols/amqp/topology/entries";
import type { AmqpModel } from "../../protocols/amqp/topology/model";
import type { Binding } from "../../protocols/amqp/topology/topology";
import type { AmqpQueue, QueueData } from "../../protocols/amqp/topology/types";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import type { Broker } from "../../types";
import { type AmqpRef, type AmqpRemoval, DEFAULT_EXCHANGE } from "./types";

export const quoted = (name: string): string => JSON.stringify(name);

const missing = (code: ErrorCode, kind: string, { vhost, name }: AmqpRef): BrokerError =>
  new BrokerError(code, `There is no ${kind} ${quoted(name)} in the virtual host ${quoted(vhost)}`);

export function removal(
  dryRun: boolean,
  removes: Partial<AmqpRemoval["removes"]>,
  warnings: readonly (string | false)[] = [],
): AmqpRemoval {
  return {
    dryRun,
    removes: { queues: 0, exchanges: 0, bindings: 0, messages: 0, ...removes },
    warnings: warnings.filter((warning) => warning !== false),
  };
}

export class AmqpScope {
  constructor(
    readonly broker: Broker,
    readonly model: AmqpModel,
  ) {}

  /** Wraps each call, so that it starts on a node that is current and fails only with a BrokerError. */
  serve<Calls extends Record<keyof Calls, (request: never) => Promise<unknown>>>(calls: Calls): Calls {
    const wrap = (call: Calls[keyof Calls]) => async (request: never) => {
      await this.model.whenCurrent();
      return call(request).catch((error: unknown) => {
        if (!(error instanceof AmqpError)) throw error;
        const isConflict = error.reply === "RESOURCE_LOCKED" || error.reply === "NOT_FOUND";
        throw new BrokerError(isConflict ? "OPERATION_REFUSED" : "INVALID_ARGUMENT", error.explanation);
      });
    };
    const entries = Object.entries(calls) as [string, Calls[keyof Calls]][];
    return Object.fromEntries(entries.map(([name, call]) => [name, wrap(call)])) as Calls;
  }

  host(name: string): HostEntry {
    const host = this.model.topology.hostsByName.get(name);
    if (!host) throw new BrokerError("VHOST_NOT_FOUND", `There is no virtual host ${quoted(name)}`);
    return host;
  }

  queue(ref: AmqpRef): AmqpQueue {
    const host = this.host(ref.vhost);
    const queue = this.model.directory.find(host, ref.name) ?? this.broker.queues.findById(ref.name);
    if (queue?.kind === QUEUE_KIND && (queue as AmqpQueue).data.hostId === host.id) return queue as AmqpQueue;
    throw missing("QUEUE_NOT_FOUND", "queue", ref);
  }

  exchange(ref: AmqpRef): ExchangeEntry {
    const { topology } = this.model;
    const host = this.host(ref.vhost);
    const name = ref.name === DEFAULT_EXCHANGE ? "" : ref.name;
    const exchange = topology.exchange(host.id, name) ?? topology.exchangeById(name);
    if (exchange?.hostId === host.id) return exchange;
    throw missing("EXCHANGE_NOT_FOUND", "exchange", ref);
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
  autoDeleteWarnings(bindings: readonly Binding[]): string[] {
    const { topology } = this.model;
    const going = new Set(bindings);
    return [...new Set(bindings.map(({ sourceId }) => topology.exchangeById(sourceId)))].flatMap((source) =>
      source?.autoDelete && this.live(topology.bindingsFrom.get(source.id)).every((each) => going.has(each))
        ? `The exchange ${quoted(source.name)} deletes itself when it loses its last binding.`
        : [],
    );
  }
}

/** AMQP's topology as entries. What is built in, or belongs to one connection, is none. */
import { DEFAULT_VHOST } from "../../access/types";
import type { Pacer } from "../../common/pacer";
import { isBuiltIn } from "../../protocols/amqp/topology/built-in";
import { type HostEntry, unpackTable } from "../../protocols/amqp/topology/entries";
import { jsonOfTable } from "../../protocols/amqp/topology/json-table";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { bindingViewOf } from "../amqp/bindings";
import type { AmqpScope } from "../amqp/scope";
import type { BindingFields, Definitions, VhostFields } from "../types";
import { canonical, keyOf, withDefaults, withoutDefaults } from "./fields";
import { fieldsOf, ofQueue, QUEUE_TOPIC_DEFAULTS } from "./topic-entries";
import type { BindingEntry, ExchangeEntry, QueueEntry, VhostEntry } from "./types";

const COMMON = { vhost: DEFAULT_VHOST, durable: true, autoDelete: false, arguments: {} };
export const VHOST_DEFAULTS: Omit<VhostFields, "name"> = { defaultQueueType: "classic" };
export const EXCHANGE_DEFAULTS: Omit<Definitions["exchanges"][number], "name" | "type"> = {
  ...COMMON,
  internal: false,
};
export const QUEUE_DEFAULTS: Omit<Definitions["queues"][number], "name"> = COMMON;
export const BINDING_DEFAULTS: Omit<BindingFields, "source" | "destination"> = {
  vhost: DEFAULT_VHOST,
  destinationType: "queue",
  routingKey: "",
  arguments: {},
};

export interface Topology {
  readonly vhosts: Map<string, { entry: VhostEntry; host: HostEntry }>;
  readonly exchanges: Map<string, { entry: ExchangeEntry; host: HostEntry; id: string }>;
  readonly queues: Map<string, { entry: QueueEntry; queue: AmqpQueue }>;
  /** Clients may bind with one number in several widths, which are one entry. */
  readonly bindings: Map<string, { entry: BindingEntry; keys: string[] }>;
}

export function bindingKeyOf(entry: BindingEntry): string {
  const full = withDefaults(entry, BINDING_DEFAULTS);
  return canonical([
    full.vhost,
    full.source,
    full.destinationType,
    full.destination,
    full.routingKey,
    full.arguments,
  ]);
}

function queueEntryOf({ broker, model }: AmqpScope, queue: AmqpQueue): QueueEntry {
  const { name, vhost, hostId, durable, type, policy } = queue.data;
  const autoDelete = queue.rules.autoDelete ?? false;
  const table = jsonOfTable(unpackTable(queue.data.arguments));
  const usualType =
    durable && !autoDelete ? model.topology.hostsById.get(hostId)?.defaultQueueType : "classic";
  if (type === usualType) delete table["x-queue-type"];
  const topic = broker.queues.topicOf(queue);
  const policyTable = policy ? jsonOfTable(unpackTable(policy)) : undefined;
  const storage = (policyTable?.["x-storage"] ?? table["x-storage"] ?? "auto") as "auto";
  const topicDefaults = { ...QUEUE_TOPIC_DEFAULTS, storage };
  return withoutDefaults<QueueEntry>(
    {
      ...{ name, vhost, durable, autoDelete, arguments: table },
      policy: policyTable,
      topic: topic?.origin === "queue" ? withoutDefaults(ofQueue(fieldsOf(topic)), topicDefaults) : {},
    },
    { ...QUEUE_DEFAULTS, topic: {} },
  );
}

export async function readTopology(scope: AmqpScope, pacer: Pacer): Promise<Topology> {
  const { topology } = scope.model;
  const found: Topology = { vhosts: new Map(), exchanges: new Map(), queues: new Map(), bindings: new Map() };
  const endIds = new Set<string>();
  for (const queue of [...scope.queues()]) {
    if (pacer.due) await pacer.rest();
    if (queue.data.owner !== undefined || queue.data.name.startsWith("amq.")) continue;
    found.queues.set(keyOf(queue.data), { entry: queueEntryOf(scope, queue), queue });
    endIds.add(queue.id);
  }
  for (const host of [...topology.hostsByName.values()]) {
    const { name: vhost, defaultQueueType } = host;
    if (vhost !== DEFAULT_VHOST)
      found.vhosts.set(vhost, {
        entry: withoutDefaults<VhostEntry>({ name: vhost, defaultQueueType }, VHOST_DEFAULTS),
        host,
      });
    for (const exchange of topology.exchangesOf(host.id)) {
      if (pacer.due) await pacer.rest();
      if (topology.hasLapsed(exchange)) continue;
      const { id, name, type, durable, autoDelete, internal, alternate } = exchange;
      const table = jsonOfTable(unpackTable(exchange.arguments));
      const policy =
        alternate === table["alternate-exchange"] ? undefined : { "alternate-exchange": alternate };
      const full = { name, vhost, type, durable, autoDelete, internal, arguments: table, policy };
      const entry = withoutDefaults<ExchangeEntry>(full, EXCHANGE_DEFAULTS);
      if (!isBuiltIn(name)) found.exchanges.set(keyOf(entry), { entry, host, id });

      for (const binding of scope.live(topology.bindingsFrom.get(id))) {
        if (pacer.due) await pacer.rest();
        if (binding.destinationType === "queue" && !endIds.has(binding.destinationId)) continue;
        const view = bindingViewOf(scope, vhost, binding);
        const { source, destination, destinationType, routingKey } = view;
        const ends = { source, destination, vhost, destinationType, routingKey, arguments: view.arguments };
        const key = bindingKeyOf(ends);
        const keys = [...(found.bindings.get(key)?.keys ?? []), binding.key];
        found.bindings.set(key, { entry: withoutDefaults<BindingEntry>(ends, BINDING_DEFAULTS), keys });
      }
    }
  }
  return found;
}

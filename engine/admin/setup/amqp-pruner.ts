/** Plans the deletion of what AMQP's lists lack. What is in a virtual host goes with it. */

import { invalid } from "../../common/errors";
import { delayQueueOf } from "../../protocols/amqp/queues/directory";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import type { QueueDefinition } from "../../queues/types";
import type { AmqpScope } from "../amqp/scope";
import type { BindingFields } from "../types";
import { counted, quoted } from "../words";
import { BINDING_DEFAULTS, bindingKeyOf, type Topology } from "./amqp-entries";
import { canonical, keyOf, withDefaults } from "./fields";
import type { Outline, Plan } from "./plan";
import type { BindingEntry, Setup } from "./types";

export function bindingNameOf({
  source,
  destination,
  routingKey,
  arguments: table = {},
}: BindingEntry): string {
  const by = [routingKey, Object.keys(table).length > 0 && canonical(table)].filter(Boolean).join(" ");
  return `${source} → ${destination}${by && ` (${by})`}`;
}

export class AmqpPruner {
  /** Each is absent unless its list is pruned. */
  private readonly kept: Record<keyof Topology, Set<string> | undefined>;

  constructor(
    private readonly scope: AmqpScope,
    private readonly found: Topology,
    setup: Setup,
    private readonly plan: Plan,
  ) {
    const keysOf = <Entry>(entries: Entry[] | undefined, key: (entry: Entry) => string) =>
      plan.prunes && entries ? new Set(entries.map(key)) : undefined;
    this.kept = {
      vhosts: keysOf(setup.vhosts, ({ name }) => name),
      exchanges: keysOf(setup.exchanges, keyOf),
      queues: keysOf(setup.queues, keyOf),
      bindings: keysOf(setup.bindings, bindingKeyOf),
    };
  }

  hasStayingQueue(name: string): boolean {
    const key = keyOf({ name });
    return this.kept.queues?.has(key) ?? this.found.queues.has(key);
  }

  /** For an entry that is in `vhost`, or is this binding. */
  requireStaying(vhost: string, binding?: BindingFields): void {
    const [list, name] = this.goingSupportOf(vhost, binding) ?? [];
    if (name !== undefined)
      throw invalid(`${quoted(name)} is not listed under ${list}, so pruning would delete it`);
  }

  async planAll(): Promise<void> {
    const { plan, found } = this;
    if (!plan.prunes) return;
    const { broker, model } = this.scope;
    for (const [key, { entry, keys }] of found.bindings) {
      if (plan.pacer.due) await plan.pacer.rest();
      const binding = withDefaults(entry, BINDING_DEFAULTS);
      if (!this.goes("bindings", key) && !this.goingSupportOf(binding.vhost, binding)) continue;
      const what = {
        action: "delete",
        kind: "binding",
        name: bindingNameOf(entry),
        vhost: entry.vhost,
      } as const;
      plan.add("old bindings", "bindings", what, () =>
        Promise.all(keys.map((each) => model.bindings.removeByKey(each))),
      );
    }
    for (const queue of [...this.scope.queues()]) {
      if (plan.pacer.due) await plan.pacer.rest();
      await this.planQueue(queue);
    }
    for (const [key, { entry, host, id }] of found.exchanges) {
      if (plan.pacer.due) await plan.pacer.rest();
      if (!this.goes("exchanges", key) && !this.goes("vhosts", host.name)) continue;
      const { name, vhost } = entry;
      const cost = await this.costOf(delayQueueOf(broker.queues, id));
      plan.add(
        "old exchanges",
        "exchanges",
        { action: "delete", kind: "exchange", name, vhost, ...cost },
        () => model.exchanges.delete(host, name, { ifUnused: false }),
      );
    }
    for (const [name, { host }] of found.vhosts) {
      if (!this.goes("vhosts", name)) continue;
      const warnings = ["Its connections are closed."];
      plan.add("old vhosts", "vhosts", { action: "delete", kind: "vhost", name, warnings }, () =>
        model.hosts.delete(host),
      );
    }
  }

  private goes(list: keyof Topology, key: string): boolean {
    return this.kept[list]?.has(key) === false && this.found[list].has(key);
  }

  /** The virtual host, or an end of the binding, if pruning deletes it. */
  private goingSupportOf(vhost: string, binding?: BindingFields): [keyof Topology, string] | undefined {
    if (this.goes("vhosts", vhost)) return ["vhosts", vhost];
    if (!binding) return undefined;
    const ends: [keyof Topology, string][] = [
      ["exchanges", binding.source],
      [`${binding.destinationType}s`, binding.destination],
    ];
    return ends.find(([list, name]) => this.goes(list, keyOf({ vhost, name })));
  }

  private async planQueue(queue: AmqpQueue): Promise<void> {
    const { name, vhost } = queue.data;
    if (!this.goes("queues", keyOf(queue.data)) && !this.goes("vhosts", vhost)) return;
    const what = { action: "delete", kind: "queue", name, vhost, ...(await this.costOf(queue)) } as const;
    this.plan.add(
      "old queues",
      "queues",
      what,
      async () => queue.deleted || this.scope.model.queues.delete(queue),
    );
  }

  private async costOf(queue: QueueDefinition | undefined): Promise<Pick<Outline, "removes" | "warnings">> {
    if (!queue) return {};
    const { ready, unacked, consumers } = await this.scope.broker.queues.status(queue);
    const warnings = consumers.length > 0 ? [`This cancels ${counted(consumers.length, "consumer")}.`] : [];
    return { removes: { messages: ready + unacked, bytes: 0 }, warnings };
  }
}

import { BrokerError } from "../../common/errors";
import { sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import { delayQueueOf } from "../../protocols/amqp/queues/directory";
import { isBuiltIn } from "../../protocols/amqp/topology/built-in";
import type { ExchangeEntry, HostEntry } from "../../protocols/amqp/topology/entries";
import { planHost, refuseDeletionOfDefault } from "../../protocols/amqp/topology/hosts";
import { pageOf } from "../paging";
import { quoted } from "../words";
import type { Rights, WithRights } from "./rights";
import { type AmqpScope, removal } from "./scope";
import type { QueueSurvey } from "./survey";
import type { AmqpAdmin, VhostView } from "./types";

export function vhostCalls(
  scope: AmqpScope,
  survey: QueueSurvey,
): WithRights<Pick<AmqpAdmin, "listVhosts" | "createVhost" | "deleteVhost">> {
  const { topology, hosts } = scope.model;
  const declaredIn = ({ id }: HostEntry): ExchangeEntry[] =>
    topology.exchangesOf(id).filter(({ name }) => !isBuiltIn(name));

  function viewOf(host: HostEntry, rights: Rights, queues = 0): VhostView {
    const { name, defaultQueueType } = host;
    return {
      name,
      defaultQueueType,
      queues,
      exchanges: declaredIn(host).filter((each) => rights.seesExchange(each)).length,
    };
  }

  return {
    async listVhosts(request, rights) {
      const page = await pageOf(
        topology.hostsByName.values(),
        request,
        ({ name }) => rights.sight.hasVhost(name) && [name],
      );
      const counts = new Map<string, number>();
      const pacer = new Pacer();
      for (const queue of scope.queues()) {
        if (pacer.due) await pacer.rest();
        const { hostId } = queue.data;
        if (rights.seesQueue(queue)) counts.set(hostId, (counts.get(hostId) ?? 0) + 1);
      }
      return { ...page, items: page.items.map((host) => viewOf(host, rights, counts.get(host.id))) };
    },

    async createVhost({ name, defaultQueueType }, rights) {
      const planned = planHost(name, defaultQueueType);
      if ((await hosts.declare(planned)).id === planned.id) return viewOf(planned, rights);
      throw new BrokerError("VHOST_EXISTS", `The virtual host ${quoted(name)} already exists`);
    },

    async deleteVhost({ name, dryRun = false }, { identity }) {
      const host = scope.host(name);
      refuseDeletionOfDefault(host);
      const queues = [...scope.queues()].filter(({ data }) => data.hostId === host.id);
      const managesAll =
        queues.every(({ data }) => identity.allows("manage", "topic", data.name, name)) &&
        declaredIn(host).every((exchange) => identity.allows("manage", "exchange", exchange.name, name));
      if (!managesAll)
        throw new BrokerError(
          "FORBIDDEN",
          `This needs the permission manage on every queue and exchange in ${quoted(name)}`,
        );
      const exchanges = topology.exchangesOf(host.id);
      const holders = [
        ...queues,
        ...exchanges.flatMap(({ id }) => delayQueueOf(scope.broker.queues, id) ?? []),
      ];
      const figures = [...(await survey.figures(holders)).values()];
      const removes = {
        queues: queues.length,
        exchanges: declaredIn(host).length,
        bindings: sumOf(exchanges, ({ id }) => scope.live(topology.bindingsFrom.get(id)).length),
        messages: sumOf(figures, ({ ready, unacked }) => ready + unacked),
      };
      if (!dryRun) await hosts.delete(host);
      return removal(dryRun, removes, [
        "Its connections are closed.",
        figures.length < holders.length &&
          "The count of messages leaves out queues whose node did not answer.",
      ]);
    },
  };
}

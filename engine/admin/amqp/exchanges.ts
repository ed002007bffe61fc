import { BrokerError } from "../../common/errors";
import { delayMsIn } from "../../protocols/amqp/queues/delay-header";
import { delayQueueOf, isAmqpQueue } from "../../protocols/amqp/queues/directory";
import { selectedKeysOf } from "../../protocols/amqp/routing/routing-keys";
import { isBuiltIn } from "../../protocols/amqp/topology/built-in";
import { DELAYED_TYPE, type ExchangeEntry, unpackTable } from "../../protocols/amqp/topology/entries";
import { refuseDeletionOfBuiltIn } from "../../protocols/amqp/topology/exchanges";
import { jsonOfTable, shortString, tableOfJson } from "../../protocols/amqp/topology/json-table";
import { cleanName } from "../../protocols/amqp/topology/refusals";
import { counted } from "../cluster/words";
import { bindingViewOf } from "./bindings";
import { matchesSearch, pageOf } from "./paging";
import { exchangeRequestOf } from "./requests";
import { type AmqpScope, quoted, removal } from "./scope";
import type { QueueSurvey } from "./survey";
import { type AmqpAdmin, DEFAULT_EXCHANGE, type ExchangeView } from "./types";

const MAX_SHOWN = 1_000;

export function exchangeCalls(
  scope: AmqpScope,
  survey: QueueSurvey,
): Pick<AmqpAdmin, "listExchanges" | "getExchange" | "createExchange" | "deleteExchange" | "testRoute"> {
  const { topology, exchanges, router } = scope.model;
  const { queues } = scope.broker;
  const vhostOf = ({ hostId }: ExchangeEntry): string => topology.hostsById.get(hostId)?.name ?? "";

  async function viewsOf(entries: readonly ExchangeEntry[]): Promise<ExchangeView[]> {
    const figures = await survey.figures(entries.flatMap(({ id }) => delayQueueOf(queues, id) ?? []));
    return entries.map((exchange) => {
      const { id, name, type, durable, autoDelete, internal, alternate = null } = exchange;
      const held = figures.get(delayQueueOf(queues, id)?.id ?? "");
      return {
        ...{ id, vhost: vhostOf(exchange), name: name || DEFAULT_EXCHANGE, type },
        ...{ durable, autoDelete, internal, alternate, builtIn: isBuiltIn(name) },
        arguments: jsonOfTable(unpackTable(exchange.arguments)),
        bindings: topology.bindingsFrom.get(id).size,
        delayed: held ? held.ready + held.unacked : null,
      };
    });
  }

  const viewOf = async (entry: ExchangeEntry): Promise<ExchangeView> =>
    (await viewsOf([entry]))[0] as ExchangeView;

  return {
    async listExchanges(request) {
      const all =
        request.vhost === undefined
          ? topology.exchangesById.values()
          : topology.exchangesOf(scope.host(request.vhost).id);
      const page = await pageOf(all, request, (exchange) => {
        const isWanted = matchesSearch(exchange.name || DEFAULT_EXCHANGE, request.search);
        const rank = isBuiltIn(exchange.name) ? "1" : "0";
        return isWanted && !topology.hasLapsed(exchange) && [rank, vhostOf(exchange), exchange.name];
      });
      return { ...page, items: await viewsOf(page.items) };
    },

    getExchange: async (ref) => viewOf(scope.exchange(ref)),

    async createExchange(fields) {
      const host = scope.host(fields.vhost);
      if (topology.exchange(host.id, cleanName(fields.name)))
        throw new BrokerError("EXCHANGE_EXISTS", `The exchange ${quoted(fields.name)} already exists`);
      return viewOf(await exchanges.declare(host, exchangeRequestOf(fields)));
    },

    async deleteExchange({ dryRun = false, ...ref }) {
      const host = scope.host(ref.vhost);
      const exchange = scope.exchange(ref);
      const { id, name } = exchange;
      refuseDeletionOfBuiltIn(name, host);
      const inward = scope.live(topology.bindingsTo.get(id)).filter(({ sourceId }) => sourceId !== id);
      const bindings = inward.length + scope.live(topology.bindingsFrom.get(id)).length;
      const dependants = [...scope.queues()].filter(
        ({ data }) => data.hostId === host.id && data.deadLetterExchange === name,
      );
      const warnings = [
        dependants.length > 0 && `It takes the dead letters of ${counted(dependants.length, "queue")}.`,
        ...scope.autoDeleteWarnings(inward),
      ];
      const messages = (await viewOf(exchange)).delayed ?? 0;
      if (!dryRun) await exchanges.delete(host, name, { ifUnused: false });
      return removal(dryRun, { exchanges: 1, bindings, messages }, warnings);
    },

    async testRoute({ routingKey: key, headers: json, ...ref }) {
      const first = scope.exchange(ref);
      const headers = tableOfJson(json);
      const routingKey = shortString(key, "The routing key");
      const route = router.explain(first, { routingKey, moreKeys: selectedKeysOf(headers), headers });
      const reached = route.queues.filter(isAmqpQueue).map(({ id, data: { name } }) => ({ id, name }));
      const delayedAt = route.hops.findIndex(({ exchange }) => exchange.type === DELAYED_TYPE);
      let room = MAX_SHOWN;
      return {
        queues: reached.sort((a, b) => (a.name < b.name ? -1 : 1)).slice(0, MAX_SHOWN),
        queueCount: reached.length,
        hops: route.hops.slice(0, MAX_SHOWN).map(({ exchange, bindings, alternate }, at) => {
          const shown = bindings.slice(0, Math.max(1, room));
          room -= shown.length;
          return {
            exchange: exchange.name || DEFAULT_EXCHANGE,
            type: exchange.type,
            bindings: shown.map((binding) => bindingViewOf(scope, ref.vhost, binding)),
            alternate: alternate ? alternate.name || DEFAULT_EXCHANGE : null,
            delayMs:
              at === delayedAt ? Math.min(Math.max(0, delayMsIn(headers)), Number.MAX_SAFE_INTEGER) : 0,
          };
        }),
        warnings: first.internal ? ["This exchange is internal, so clients cannot publish to it."] : [],
      };
    },
  };
}

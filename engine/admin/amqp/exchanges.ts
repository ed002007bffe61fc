import { BrokerError } from "../../common/errors";
import { byText } from "../../common/lists";
import { delayMsIn } from "../../protocols/amqp/queues/delay-header";
import { delayQueueOf, isAmqpQueue } from "../../protocols/amqp/queues/directory";
import { selectedKeysOf } from "../../protocols/amqp/routing/routing-keys";
import { isBuiltIn } from "../../protocols/amqp/topology/built-in";
import { DELAYED_TYPE, type ExchangeEntry, unpackTable } from "../../protocols/amqp/topology/entries";
import { planExchange, refuseDeletionOfBuiltIn } from "../../protocols/amqp/topology/exchanges";
import { jsonOfTable, shortString, tableOfJson } from "../../protocols/amqp/topology/json-table";
import { cleanName } from "../../protocols/amqp/topology/refusals";
import { matchesSearch, pageOf } from "../paging";
import { counted, quoted } from "../words";
import { bindingViewOf } from "./bindings";
import { exchangeRequestOf } from "./requests";
import type { Rights, WithRights } from "./rights";
import { type AmqpScope, removal } from "./scope";
import type { QueueSurvey } from "./survey";
import { type AmqpAdmin, DEFAULT_EXCHANGE, type ExchangeView } from "./types";

const MAX_SHOWN = 1_000;

export function exchangeCalls(
  scope: AmqpScope,
  survey: QueueSurvey,
): WithRights<
  Pick<AmqpAdmin, "listExchanges" | "getExchange" | "createExchange" | "deleteExchange" | "testRoute">
> {
  const { topology, exchanges, router } = scope.model;
  const { queues } = scope.broker;
  const vhostOf = ({ hostId }: ExchangeEntry): string => topology.hostsById.get(hostId)?.name ?? "";

  async function viewsOf(entries: readonly ExchangeEntry[], rights: Rights): Promise<ExchangeView[]> {
    const figures = await survey.figures(entries.flatMap(({ id }) => delayQueueOf(queues, id) ?? []));
    return entries.map((exchange) => {
      const { id, name, type, durable, autoDelete, internal, alternate = null } = exchange;
      const held = figures.get(delayQueueOf(queues, id)?.id ?? "");
      return {
        ...{ id, vhost: vhostOf(exchange), name: name || DEFAULT_EXCHANGE, type },
        ...{ durable, autoDelete, internal, alternate, builtIn: isBuiltIn(name) },
        arguments: jsonOfTable(unpackTable(exchange.arguments)),
        bindings: rights.sight.identity
          ? [...topology.bindingsFrom.get(id)].filter((each) => rights.seesBinding(each)).length
          : topology.bindingsFrom.get(id).size,
        delayed: held ? held.ready + held.unacked : null,
      };
    });
  }

  const viewOf = async (entry: ExchangeEntry, rights: Rights): Promise<ExchangeView> =>
    (await viewsOf([entry], rights))[0] as ExchangeView;

  return {
    async listExchanges(request, rights) {
      const all =
        request.vhost === undefined
          ? topology.exchangesById.values()
          : topology.exchangesOf(rights.host(request.vhost).id);
      const page = await pageOf(all, request, (exchange) => {
        const isWanted =
          matchesSearch(exchange.name || DEFAULT_EXCHANGE, request.search) && rights.seesExchange(exchange);
        const rank = isBuiltIn(exchange.name) ? "1" : "0";
        return isWanted && !topology.hasLapsed(exchange) && [rank, vhostOf(exchange), exchange.name];
      });
      return { ...page, items: await viewsOf(page.items, rights) };
    },

    getExchange: async (ref, rights) => viewOf(rights.exchange(ref, "describe"), rights),

    async createExchange(fields, rights) {
      const host = rights.host(fields.vhost);
      rights.identity.require("manage", "exchange", cleanName(fields.name), host.name);
      if (topology.exchange(host.id, cleanName(fields.name)))
        throw new BrokerError("EXCHANGE_EXISTS", `The exchange ${quoted(fields.name)} already exists`);
      const request = exchangeRequestOf(fields);
      rights.requireNewExchange(host.name, planExchange(host, request, undefined));
      return viewOf(await exchanges.declare(host, request), rights);
    },

    async deleteExchange({ dryRun = false, ...ref }, rights) {
      const host = rights.host(ref.vhost);
      const exchange = rights.exchange(ref, "manage");
      const { id, name } = exchange;
      refuseDeletionOfBuiltIn(name, host);
      const inward = scope.live(topology.bindingsTo.get(id)).filter(({ sourceId }) => sourceId !== id);
      const bindings = inward.length + scope.live(topology.bindingsFrom.get(id)).length;
      const dependants = [...scope.queues()].filter(
        ({ data }) => data.hostId === host.id && data.deadLetterExchange === name,
      );
      const warnings = [
        dependants.length > 0 && `It takes the dead letters of ${counted(dependants.length, "queue")}.`,
        ...scope.autoDeleteWarnings(inward, rights),
      ];
      const messages = (await viewOf(exchange, rights)).delayed ?? 0;
      if (!dryRun) await exchanges.delete(host, name, { ifUnused: false });
      return removal(dryRun, { exchanges: 1, bindings, messages }, warnings);
    },

    async testRoute({ routingKey: key, headers: json, ...ref }, rights) {
      const first = rights.exchange(ref, "describe");
      const headers = tableOfJson(json);
      const routingKey = shortString(key, "The routing key");
      const route = router.explain(first, { routingKey, moreKeys: selectedKeysOf(headers), headers });
      const reached = route.queues
        .filter(isAmqpQueue)
        .filter((queue) => rights.seesQueue(queue))
        .map(({ id, data: { name } }) => ({ id, name }));
      const hops = route.hops.filter(({ exchange }) => rights.seesExchange(exchange));
      const delayedAt = hops.findIndex(({ exchange }) => exchange.type === DELAYED_TYPE);
      let room = MAX_SHOWN;
      return {
        queues: reached.sort((a, b) => byText(a.name, b.name)).slice(0, MAX_SHOWN),
        queueCount: reached.length,
        hops: hops.slice(0, MAX_SHOWN).map(({ exchange, bindings, alternate }, at) => {
          const shown = bindings.filter((binding) => rights.seesBinding(binding)).slice(0, Math.max(1, room));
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

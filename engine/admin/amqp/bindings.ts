import { BrokerError } from "../../common/errors";
import {
  type BindingEntry,
  bindingKey,
  type ExchangeEntry,
  type HostEntry,
  unpackTable,
} from "../../protocols/amqp/topology/entries";
import { jsonOfTable } from "../../protocols/amqp/topology/json-table";
import type { Binding } from "../../protocols/amqp/topology/topology";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { pageOf } from "../paging";
import { bindingRequestOf } from "./requests";
import type { Rights, WithRights } from "./rights";
import { type AmqpScope, removal } from "./scope";
import type { AmqpAdmin, BindingListRequest, BindingView } from "./types";

const KEY_PREFIX = "b/";

function namesOf({ broker, model }: AmqpScope, binding: BindingEntry): [source: string, destination: string] {
  const { sourceId, destinationType, destinationId } = binding;
  const { exchangesById } = model.topology;
  const destination =
    destinationType === "queue"
      ? (broker.queues.findById(destinationId) as AmqpQueue | undefined)?.data
      : exchangesById.get(destinationId);
  return [exchangesById.get(sourceId)?.name ?? "", destination?.name ?? ""];
}

export function bindingViewOf(scope: AmqpScope, vhost: string, binding: BindingEntry): BindingView {
  const { sourceId, destinationType, destinationId, routingKey } = binding;
  const [source, destination] = namesOf(scope, binding);
  return {
    ...{ id: bindingKey(binding).slice(KEY_PREFIX.length), vhost, source, sourceId },
    ...{ destinationType, destination, destinationId, routingKey },
    arguments: jsonOfTable(unpackTable(binding.arguments)),
  };
}

export function bindingCalls(
  scope: AmqpScope,
): WithRights<Pick<AmqpAdmin, "listBindings" | "createBinding" | "deleteBinding">> {
  const { topology, bindings } = scope.model;

  function* candidatesOf(
    { vhost, source, queue, exchange }: BindingListRequest,
    rights: Rights,
  ): Iterable<Binding> {
    const destinationIds = [
      ...(queue === undefined ? [] : [rights.queue({ vhost, name: queue }, "describe").id]),
      ...(exchange === undefined ? [] : [rights.exchange({ vhost, name: exchange }, "describe").id]),
    ];
    const sourceId =
      source === undefined ? undefined : rights.exchange({ vhost, name: source }, "describe").id;
    for (const id of destinationIds)
      for (const binding of topology.bindingsTo.get(id))
        if (binding.sourceId === (sourceId ?? binding.sourceId)) yield binding;
    if (destinationIds.length > 0) return;
    const sourceIds = sourceId ? [sourceId] : topology.exchangesOf(rights.host(vhost).id).map(({ id }) => id);
    for (const id of sourceIds) yield* topology.bindingsFrom.get(id);
  }

  return {
    async listBindings(request, rights) {
      const page = await pageOf(
        candidatesOf(request, rights),
        request,
        (binding) =>
          topology.isLive(binding) &&
          rights.seesBinding(binding) && [...namesOf(scope, binding), binding.routingKey, binding.key],
      );
      return { ...page, items: page.items.map((binding) => bindingViewOf(scope, request.vhost, binding)) };
    },

    async createBinding(fields, rights) {
      const { vhost } = fields;
      const source = rights.exchange({ vhost, name: fields.source }, "read").name;
      const ref = { vhost, name: fields.destination };
      const { name: destination } =
        fields.destinationType === "queue" ? rights.queue(ref, "write").data : rights.exchange(ref, "write");
      const request = bindingRequestOf({ ...fields, source, destination });
      return bindingViewOf(scope, vhost, await bindings.add(scope.host(vhost), request));
    },

    async deleteBinding({ id, dryRun = false }, rights) {
      const binding = topology.bindings.get(KEY_PREFIX + id);
      if (!binding || !topology.isLive(binding) || !rights.seesBinding(binding))
        throw new BrokerError("BINDING_NOT_FOUND", "There is no binding with this id");
      const { hostId } = topology.exchangesById.get(binding.sourceId) as ExchangeEntry;
      const { name: vhost } = topology.hostsById.get(hostId) as HostEntry;
      rights.requireBinding(vhost, bindingViewOf(scope, vhost, binding));
      const warnings = scope.autoDeleteWarnings([binding], rights);
      if (!dryRun) await bindings.removeByKey(binding.key);
      return removal(dryRun, { bindings: 1 }, warnings);
    },
  };
}

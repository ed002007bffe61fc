import { BrokerError } from "../../common/errors";
import { type BindingEntry, bindingKey, unpackTable } from "../../protocols/amqp/topology/entries";
import { jsonOfTable } from "../../protocols/amqp/topology/json-table";
import type { Binding } from "../../protocols/amqp/topology/topology";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { pageOf } from "./paging";
import { bindingRequestOf } from "./requests";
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
): Pick<AmqpAdmin, "listBindings" | "createBinding" | "deleteBinding"> {
  const { topology, bindings } = scope.model;

  function* candidatesOf({ vhost, source, queue, exchange }: BindingListRequest): Iterable<Binding> {
    const destinationIds = [
      ...(queue === undefined ? [] : [scope.queue({ vhost, name: queue }).id]),
      ...(exchange === undefined ? [] : [scope.exchange({ vhost, name: exchange }).id]),
    ];
    const sourceId = source === undefined ? undefined : scope.exchange({ vhost, name: source }).id;
    for (const id of destinationIds)
      for (const binding of topology.bindingsTo.get(id))
        if (binding.sourceId === (sourceId ?? binding.sourceId)) yield binding;
    if (destinationIds.length > 0) return;
    const sourceIds = sourceId ? [sourceId] : topology.exchangesOf(scope.host(vhost).id).map(({ id }) => id);
    for (const id of sourceIds) yield* topology.bindingsFrom.get(id);
  }

  return {
    async listBindings(request) {
      const page = await pageOf(
        candidatesOf(request),
        request,
        (binding) =>
          topology.isLive(binding) && [...namesOf(scope, binding), binding.routingKey, binding.key],
      );
      return { ...page, items: page.items.map((binding) => bindingViewOf(scope, request.vhost, binding)) };
    },

    async createBinding(fields) {
      const { vhost } = fields;
      const source = scope.exchange({ vhost, name: fields.source }).name;
      const ref = { vhost, name: fields.destination };
      const { name: destination } =
        fields.destinationType === "queue" ? scope.queue(ref).data : scope.exchange(ref);
      const request = bindingRequestOf({ ...fields, source, destination });
      return bindingViewOf(scope, vhost, await bindings.add(scope.host(vhost), request));
    },

    async deleteBinding({ id, dryRun = false }) {
      const binding = topology.bindings.get(KEY_PREFIX + id);
      if (!binding || !topology.isLive(binding))
        throw new BrokerError("BINDING_NOT_FOUND", "There is no binding with this id");
      const warnings = scope.autoDeleteWarnings([binding]);
      if (!dryRun) await bindings.removeByKey(binding.key);
      return removal(dryRun, { bindings: 1 }, warnings);
    },
  };
}

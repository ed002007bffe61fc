import { BrokerError } from "../../common/errors";
import { deathsOf } from "../../protocols/amqp/queues/deaths";
import { named } from "../../protocols/amqp/queues/queue-service";
import { messageOf } from "../../protocols/amqp/records/message";
import { unpackTable } from "../../protocols/amqp/topology/entries";
import { jsonOfTable } from "../../protocols/amqp/topology/json-table";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { textOf } from "../../protocols/amqp/wire/field-table";
import type { StoredRecord } from "../../records/record";
import { viewOf as recordViewOf } from "../messages/message-view";
import { requireTopic } from "../messages/require";
import { matchesSearch, pageOf } from "../paging";
import { counted, quoted, thoseThatApply } from "../words";
import { declarationOf } from "./requests";
import type { Rights, WithRights } from "./rights";
import { type AmqpScope, removal } from "./scope";
import { problemSeenBy, type QueueSurvey } from "./survey";
import type { AmqpAdmin, QueueFigures, QueueMessage, QueueSummary, QueueView } from "./types";

const MAX_CONSUMERS_SHOWN = 1_000;

export function messageViewOf(
  queue: AmqpQueue,
  { partition, record }: { partition: number; record: StoredRecord },
  maxValueBytes: number | undefined,
): QueueMessage {
  const message = messageOf(record, queue.data.name);
  const bare = { ...record, key: null, headers: [], value: message.body };
  const { key: _key, ...view } = recordViewOf(partition, bare, maxValueBytes);
  const [death] = deathsOf(message);
  message.headers?.delete("BCC");
  return {
    ...view,
    exchange: message.exchange,
    routingKey: message.routingKey,
    properties: Object.fromEntries(
      Object.entries(message.properties).map(([name, value]) => [name, `${value}`]),
    ),
    headers: jsonOfTable(message.headers),
    death: death
      ? { queue: textOf(death.get("queue")) ?? "", reason: textOf(death.get("reason")) ?? "" }
      : null,
  };
}

export function queueCalls(
  scope: AmqpScope,
  survey: QueueSurvey,
): WithRights<
  Pick<
    AmqpAdmin,
    "listQueues" | "getQueue" | "queueHistory" | "createQueue" | "peekQueue" | "purgeQueue" | "deleteQueue"
  >
> {
  const { broker, model } = scope;
  const { queues, topics } = broker;

  function summaryOf(queue: AmqpQueue, figures: QueueFigures | undefined, { sight }: Rights): QueueSummary {
    const { id, createdAt, rules, data } = queue;
    const topic = queues.topicOf(queue);
    return {
      id,
      vhost: data.vhost,
      name: data.name,
      type: data.type,
      durable: data.durable,
      exclusive: data.owner !== undefined,
      autoDelete: rules.autoDelete ?? false,
      arguments: jsonOfTable(unpackTable(data.arguments)),
      policyArguments: jsonOfTable(unpackTable(data.policy ?? "")),
      topic: queue.namespace === "default" ? queue.name : null,
      ownsTopic: topic?.origin === "queue",
      engine: topic?.storage.engine ?? null,
      createdAt,
      figures: figures
        ? { ...figures, problem: figures.problem && problemSeenBy(sight, figures.problem) }
        : null,
    };
  }

  async function viewOf(queue: AmqpQueue, rights: Rights): Promise<QueueView> {
    const [figures, statuses] = await Promise.all([survey.figures([queue]), queues.statuses([queue])]);
    const status = statuses.get(queue.id);
    const measured = status && (await survey.lags.measure(queue, status.node));
    const consumers = (status?.consumers.slice(0, MAX_CONSUMERS_SHOWN) ?? []).map((consumer) => ({
      ...consumer,
      ackedPerSecond: measured?.ackedPerSecond.get(consumer.label) ?? null,
    }));
    return { ...summaryOf(queue, figures.get(queue.id), rights), lag: measured?.lag ?? null, consumers };
  }

  const topicStays = (queue: AmqpQueue): string | false =>
    queues.topicOf(queue)?.origin !== "queue" && `The topic ${quoted(queue.name)} keeps its messages.`;

  return {
    async listQueues(request, rights) {
      const hostId = request.vhost === undefined ? undefined : rights.host(request.vhost).id;
      const topicId = request.topic === undefined ? undefined : requireTopic(topics, request.topic).id;
      const page = await pageOf(scope.queues(), request, (queue) => {
        const { data, topicId: ownTopicId } = queue;
        const isWanted = data.hostId === (hostId ?? data.hostId) && ownTopicId === (topicId ?? ownTopicId);
        return (
          isWanted &&
          matchesSearch(data.name, request.search) &&
          rights.seesQueue(queue) && [data.vhost, data.name]
        );
      });
      const figures = await survey.figures(page.items);
      return { ...page, items: page.items.map((queue) => summaryOf(queue, figures.get(queue.id), rights)) };
    },

    getQueue: async (ref, rights) => viewOf(rights.queue(ref, "describe"), rights),

    queueHistory: async ({ range, ...ref }, rights) =>
      survey.lags.history(rights.queue(ref, "describe"), range),

    async createQueue({ dryRun = false, ...fields }, rights) {
      const host = rights.host(fields.vhost);
      const declaration = rights.signed(declarationOf(fields));
      const { name } = named(host, declaration);
      rights.identity.require("manage", "topic", name, host.name);
      if (model.directory.find(host, name))
        throw new BrokerError("QUEUE_EXISTS", `The queue ${quoted(name)} already exists`);
      const planned = model.queues.plan(host, { ...declaration, name });
      rights.requireNewQueue(planned);
      const { namespace, data, creates } = planned;
      const { deadLetterExchange } = data;
      const isAttached = namespace === "default" && topics.find(name) !== undefined;
      const warnings = thoseThatApply([
        isAttached &&
          `The topic ${quoted(name)} exists. The queue reads it, and leaves its messages in place.`,
        !isAttached &&
          (creates?.storage ?? (data.durable ? "kv" : "memory")) === "memory" &&
          "Its messages are kept in memory, and a restart loses them.",
        deadLetterExchange !== undefined &&
          !model.topology.exchange(host.id, deadLetterExchange) &&
          `There is no exchange ${quoted(deadLetterExchange)} yet to take its dead letters.`,
      ]);
      if (dryRun) return { dryRun, queue: null, warnings };
      const declared = await model.queues.declare(host, declaration);
      return {
        dryRun,
        queue: await viewOf(rights.queue({ vhost: host.name, name: declared.name }, "describe"), rights),
        warnings,
      };
    },

    async peekQueue({ limit, maxValueBytes, ...ref }, rights) {
      const queue = rights.queue(ref, "read");
      return {
        items: (await queues.peek(queue, limit)).map((each) => messageViewOf(queue, each, maxValueBytes)),
      };
    },

    async purgeQueue({ dryRun = false, ...ref }, rights) {
      const queue = rights.queue(ref, "manage");
      const { ready, unacked } = await queues.status(queue);
      return removal(dryRun, { messages: dryRun ? ready : await queues.purge(queue) }, [
        unacked > 0 && `Consumers keep ${counted(unacked, "unacknowledged message")}.`,
        topicStays(queue),
      ]);
    },

    async deleteQueue({ dryRun = false, ...ref }, rights) {
      const queue = rights.queue(ref, "manage");
      const { ready, unacked, consumers } = await queues.status(queue);
      const bindings = scope.live(model.topology.bindingsTo.get(queue.id));
      const warnings = [
        consumers.length > 0 && `This cancels ${counted(consumers.length, "consumer")}.`,
        topicStays(queue),
        ...scope.autoDeleteWarnings(bindings, rights),
      ];
      const messages = unacked + (dryRun ? ready : await model.queues.delete(queue));
      return removal(dryRun, { queues: 1, bindings: bindings.length, messages }, warnings);
    },
  };
}

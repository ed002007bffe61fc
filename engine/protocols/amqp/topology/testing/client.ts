/** Uses the model as a connection would, with plain values in place of field tables. */
import { onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../../common/logger";
import { WAIT } from "../../../../queues/testing/queues";
import { BatchBuilder } from "../../../../records/batch-builder";
import { recordAt } from "../../../../records/read-records";
import { WRITER } from "../../../../records/writer";
import { openTestBroker } from "../../../../testing/broker";
import { messageOf, recordOf } from "../../records/message";
import { jsonOfTable, tableOfJson } from "../json-table";
import { AmqpModel } from "../model";

export const eventually = (check) => vi.waitFor(check, WAIT);

export function modelOn(broker, options = {}): AmqpModel {
  const model = new AmqpModel(broker, silentLogger, options);
  onTestFinished(() => model.close());
  return model;
}

const tableOf = (given) => (given instanceof Map ? given : tableOfJson(given));

function plain(record, queueName) {
  const { body, headers, properties, ...address } = messageOf(record, queueName);
  const texts = Object.entries(properties).map(([name, value]) => [name, String(value)]);
  return { text: String(body), ...address, headers: jsonOfTable(headers), ...Object.fromEntries(texts) };
}

export async function connect(broker, model, vhost = "/", onDeleted = () => {}) {
  const session = await model.open(vhost, onDeleted);
  const binding = (source, destination, routingKey = "", args = {}, destinationType = "queue") => ({
    source,
    destinationType,
    destination,
    routingKey,
    arguments: tableOf(args),
  });
  const peek = async (name, limit = 1000) =>
    (await broker.queues.peek(session.queue(name), limit)).map(({ record }) => plain(record, name));

  return {
    broker,
    model,
    session,
    peek,
    exchange: (name, type, args = {}, flags = {}) =>
      session.declareExchange({
        ...{ name, type, durable: true, autoDelete: false, internal: false, arguments: tableOf(args) },
        ...flags,
      }),
    queue: (name, args = {}, flags = {}) =>
      session.declareQueue({
        ...{ name, durable: true, exclusive: false, autoDelete: false, arguments: tableOf(args) },
        ...flags,
      }),
    bind: (...ends) => session.bind(binding(...ends)),
    unbind: (...ends) => session.unbind(binding(...ends)),
    link: (source, destination, key = "") => session.bind(binding(source, destination, key, {}, "exchange")),
    deleteQueue: (name, only = {}) => session.deleteQueue(name, { ifUnused: false, ifEmpty: false, ...only }),
    routed: (exchange, key, headers) =>
      session
        .route(exchange, key, headers && tableOf(headers))
        .queues.map(({ data }) => data.name)
        .sort(),
    count: async (name) => (await session.checkQueue(name)).messageCount,

    async publish(exchange, routingKey, texts, { headers, ...given } = {}) {
      const table = headers && tableOf(headers);
      const properties = Object.fromEntries(Object.entries(given).map(([name, v]) => [name, Buffer.from(v)]));
      const builder = new BatchBuilder();
      for (const text of [texts].flat()) {
        const message = { exchange, routingKey, properties, headers: table, body: Buffer.from(text) };
        builder.add(recordOf(message, Date.now()), WRITER.amqp);
      }
      const batch = builder.seal();
      await model.whenCurrent();
      const targets = session.route(exchange, routingKey, table);
      await new Promise((resolve, reject) => {
        const onPublishFailed = (_token, error, full) =>
          model.onRefused(batch, full).then(() => reject(error));
        broker.queues.outlet("amqp").publish(batch, targets, { onPublished: resolve, onPublishFailed }, 0);
      });
    },

    /** Waits for a message, and settles it. */
    async take(name, outcome = "ack") {
      const taken = [];
      const onMessage = (delivery, cursor) => {
        taken.push(plain(recordAt(cursor), name));
        consumer[outcome](delivery);
      };
      const receiver = { hasRoom: true, onMessage, onReset() {}, onEnded() {} };
      const options = { label: "test", prefetch: 0, polls: true };
      const consumer = await broker.queues.consume(session.queue(name), options, receiver);
      await vi.waitUntil(async () => (await consumer.poll()) !== undefined, WAIT);
      await consumer.close();
      return taken[0];
    },

    whenHolding: (name, count) =>
      eventually(async () => {
        const messages = await peek(name, count + 1);
        if (messages.length !== count) throw new Error(`${name} holds ${messages.length}, not ${count}`);
        return messages;
      }),
  };
}

export async function openClient(brokerOptions = {}, modelOptions = {}) {
  const broker = await openTestBroker(brokerOptions);
  return connect(broker, modelOn(broker, modelOptions));
}

export async function restarted({ broker, model }) {
  await model.close();
  await broker.close();
  return openClient({ dataDir: broker.dataDir });
}

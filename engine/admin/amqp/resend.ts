/** One message of a queue: looked at by its place, or mended and sent again. */
import { BrokerError } from "../../common/errors";
import { revive } from "../../protocols/amqp/queues/deaths";
import { Shipment } from "../../protocols/amqp/queues/shipment";
import { takeOut } from "../../protocols/amqp/queues/take-out";
import { isValidValue } from "../../protocols/amqp/records/layout";
import { type Message, messageOf, recordOf, withoutUnvouched } from "../../protocols/amqp/records/message";
import { tableOfJson } from "../../protocols/amqp/topology/json-table";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { PROPERTIES } from "../../protocols/amqp/wire/properties";
import type { Standing } from "../../queues/types";
import type { StoredRecord } from "../../records/record";
import { WRITER } from "../../records/writer";
import { bytesOf } from "../messages/text";
import { quoted, thoseThatApply } from "../words";
import { messageViewOf } from "./queues";
import type { WithRights } from "./rights";
import type { AmqpScope } from "./scope";
import type { AmqpAdmin, MessageEdits, QueueMessageRef } from "./types";

const NOT_READY: Readonly<Record<Exclude<Standing, "ready">, string>> = {
  unacked: "A consumer has the message now",
  delayed: "The message is waiting for its delay",
  settled: "The message has left the queue",
  skipped: "The message is older than the queue",
};

function editProperty({ properties }: Message, name: string, text: string | null): void {
  const field = `edits.properties.${name.slice(0, 100)}`;
  const index = PROPERTIES.findIndex((property) => property.name === name);
  const property = PROPERTIES[index];
  if (!property || property.name === "headers" || (property.name === "user-id" && text !== null))
    throw new BrokerError("INVALID_ARGUMENT", `${field}: no property of that name can be set`);
  const value = text === null ? undefined : bytesOf(text, field);
  const isNumber = property.type !== "shortstr" || name === "expiration";
  if (value && (!isValidValue(index, value, 0, value.length) || (isNumber && !/^\d+$/.test(`${text}`)))) {
    const rule =
      property.type === "octet" ? "a number up to 255" : isNumber ? "a whole number" : "at most 255 bytes";
    throw new BrokerError("INVALID_ARGUMENT", `${field} must be ${rule}`);
  }
  if (value) properties[property.name] = value;
  else delete properties[property.name];
}

/** What is not named keeps its bytes, and a header its AMQP type. */
function applyEdits(message: Message, edits: MessageEdits): void {
  if (edits.value !== undefined) message.body = bytesOf(edits.value, "edits.value", edits.encoding);
  for (const [name, text] of Object.entries(edits.properties ?? {})) editProperty(message, name, text);
  for (const name of edits.removeHeaders ?? []) message.headers?.delete(name);
  for (const [name, field] of tableOfJson(edits.headers)) {
    message.headers ??= new Map();
    message.headers.set(name, field);
  }
}

export function resendCalls(
  scope: AmqpScope,
): WithRights<Pick<AmqpAdmin, "getQueueMessage" | "resendQueueMessage">> {
  const { queues } = scope.broker;

  async function find(
    queue: AmqpQueue,
    { partition, offset }: QueueMessageRef,
  ): Promise<{ state: Standing; record: StoredRecord }> {
    const { state, stored } = (await queues.lookAt(queue, { partition, offset, withRecord: true })) ?? {};
    if (state && stored) return { state, record: withoutUnvouched(stored.record, stored.attributes) };
    throw new BrokerError(
      "MESSAGE_NOT_FOUND",
      `The queue ${quoted(queue.data.name)} has no message at offset ${offset}. It may have been consumed or purged`,
    );
  }

  async function send(message: Message, target: AmqpQueue): Promise<void> {
    const shipment = new Shipment(queues);
    shipment.add(recordOf(message, Date.now()), WRITER.amqp, { partitions: [], queues: [target] });
    await shipment.send();
    // A publish to a queue that has been deleted is no failure.
    if (target.deleted) scope.refuseMissing("queue", target.data);
  }

  return {
    async getQueueMessage(request, rights) {
      const queue = rights.queue(request, "read");
      const { state, record } = await find(queue, request);
      return {
        ...messageViewOf(queue, { partition: request.partition, record }, request.maxValueBytes),
        state,
      };
    },

    async resendQueueMessage(request, rights) {
      const { vhost, to, edits = {}, keep = false, dryRun = false } = request;
      const source = rights.queue(request, "read");
      const named = to === undefined ? undefined : rights.queue({ vhost, name: to }, "write");
      const { state, record } = await find(source, request);
      const message = messageOf(record, source.data.name);
      const origin = revive(message);
      const target = named ?? rights.queue({ vhost, name: origin ?? source.data.name }, "write");
      if (!keep && state !== "ready")
        throw new BrokerError("OPERATION_REFUSED", `${NOT_READY[state]}, so only a copy of it can be sent`);
      applyEdits(message, edits);

      // Consumers take a `user-id` as proof of who wrote the message.
      const { identity } = rights;
      const author = message.properties["user-id"]?.toString() ?? identity.claim.user;
      const isEdited = Object.values(edits).some((edit) => edit !== undefined);
      const losesAuthor = isEdited && !identity.isUnrestricted && author !== identity.claim.user;
      if (losesAuthor) delete message.properties["user-id"];

      if (!dryRun && keep) await send(message, target);
      if (!dryRun && !keep) await takeOut(queues, source, request, () => send(message, target));
      const warnings = thoseThatApply([
        losesAuthor && "Its user-id is left out, since that user did not write the changes.",
      ]);
      return { dryRun, queue: target.data.name, removed: !keep, warnings };
    },
  };
}

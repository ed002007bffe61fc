/**
 * A message's history of dead-lettering, in RabbitMQ's headers. As there, only what the broker wrote counts: a
 * client that publishes a message again with its `x-death` starts a new history, and so closes no cycle. Two bits
 * of the record's attributes, which no client's publish has, are part of the stored format for that.
 */
import type { DropReason } from "../../../queues/types";
import { WRITER } from "../../../records/writer";
import { isByAmqp } from "../records/layout";
import type { Message } from "../records/message";
import type { Address } from "../routing/matchers";
import { textsOf } from "../routing/routing-keys";
import {
  type FieldTable,
  type FieldValue,
  integerOf,
  longField,
  textField,
  textOf,
} from "../wire/field-table";

/** The broker wrote its death headers. */
export const HAS_DIED = 1 << 4;
/** A dead-letter routing key has replaced its keys, so its `CC` header routes it no further. */
export const IS_READDRESSED = 1 << 5;

const DEATHS = "x-death";
const FIELDS = ["reason", "queue", "exchange"] as const;
export const DEATH_HEADERS: readonly string[] = [
  DEATHS,
  ...FIELDS.flatMap((field) => [`x-first-death-${field}`, `x-last-death-${field}`]),
];

/** The attributes of a record that is passed on. Another protocol's own bits mean something else. */
export const amqpAttributes = (attributes: number): number =>
  isByAmqp(attributes) ? attributes : WRITER.amqp;

const copiedKeysOf = ({ headers }: Message, attributes: number): readonly string[] =>
  attributes & IS_READDRESSED ? [] : textsOf(headers?.get("CC"));

export function addressOf(message: Message, attributes: number): Address {
  const { routingKey, headers } = message;
  const moreKeys = [...copiedKeysOf(message, attributes), ...textsOf(headers?.get("BCC"))];
  return { routingKey, moreKeys, headers };
}

/** The latest first. */
export function deathsOf({ headers }: Message): FieldTable[] {
  const field = headers?.get(DEATHS);
  return field?.type === "array"
    ? field.value.flatMap((each) => (each.type === "table" ? [each.value] : []))
    : [];
}

/** Notes one more death, and takes away the message's expiration. */
export function recordDeath(message: Message, attributes: number, queue: string, reason: DropReason): void {
  const earlier = attributes & HAS_DIED ? deathsOf(message) : [];
  const { expiration } = message.properties;
  const keys = [message.routingKey, ...copiedKeysOf(message, attributes)];
  const facts = { reason: textField(reason), queue: textField(queue), exchange: textField(message.exchange) };
  const same = earlier.find(
    (each) => textOf(each.get("queue")) === queue && textOf(each.get("reason")) === reason,
  );
  const death = new Map<string, FieldValue>(
    same ?? [
      ...(expiration ? [["original-expiration", { type: "longstr", value: expiration }] as const] : []),
      ["count", longField(0)],
      ["reason", facts.reason],
      ["queue", facts.queue],
      ["time", { type: "timestamp", value: BigInt(Math.floor(Date.now() / 1000)) }],
      ["exchange", facts.exchange],
      ["routing-keys", { type: "array", value: keys.map(textField) }],
    ],
  );
  death.set("count", longField((integerOf(death.get("count")) ?? 0) + 1));

  const deaths = [death, ...earlier.filter((each) => each !== same)];
  message.headers ??= new Map();
  message.headers.set(DEATHS, { type: "array", value: deaths.map((value) => ({ type: "table", value })) });
  for (const field of FIELDS) {
    if (earlier.length === 0) message.headers.set(`x-first-death-${field}`, facts[field]);
    message.headers.set(`x-last-death-${field}`, facts[field]);
  }
  message.properties.expiration = undefined;
}

/** The queues that the message would come round to with no consumer having rejected it on the way. */
export function cyclingQueuesOf(message: Message): Set<string | undefined> {
  const deaths = deathsOf(message);
  const rejectedAt = deaths.findIndex((death) => textOf(death.get("reason")) === "rejected");
  return new Set(
    deaths.slice(0, rejectedAt < 0 ? undefined : rejectedAt).map((each) => textOf(each.get("queue"))),
  );
}

/** Makes the message what it was before its latest death, with no history, and returns the queue it died in. */
export function revive(message: Message): string | undefined {
  const [death] = deathsOf(message);
  const queue = textOf(death?.get("queue"));
  if (!death || queue === undefined) return undefined;
  const expiration = death.get("original-expiration");
  message.exchange = textOf(death.get("exchange")) ?? "";
  message.routingKey = textsOf(death.get("routing-keys"))[0] ?? queue;
  if (expiration?.type === "longstr") message.properties.expiration = expiration.value;
  for (const name of DEATH_HEADERS) message.headers?.delete(name);
  return queue;
}

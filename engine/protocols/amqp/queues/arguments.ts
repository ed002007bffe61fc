/** Turns a declaration into a request for a queue, or refuses it. Changes nothing. */
import type { QueueRequest, QueueRules } from "../../../queues/types";
import type { EngineName } from "../../../storage/types";
import { type HostEntry, packTable, type QueueType, unpackTable } from "../topology/entries";
import {
  described,
  preconditionFailed,
  requireSameArguments,
  requireSameProperties,
  shownValue,
} from "../topology/refusals";
import type { AmqpQueue, QueueData, QueueDeclaration } from "../topology/types";
import { MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { type FieldTable, type FieldValue, integerOf, textField, textOf } from "../wire/field-table";
import { ARGUMENTS, checkConsumerTimeout } from "./argument-checks";
import { describedQueue, placeOf, QUEUE_KIND } from "./directory";

const TYPE = "x-queue-type";
const DEAD_LETTER_EXCHANGE = "x-dead-letter-exchange";
const DEAD_LETTER_KEY = "x-dead-letter-routing-key";
const QUORUM_DELIVERY_LIMIT = 20;
const DAY_MS = 24 * 60 * 60 * 1000;
const AGE_UNITS_MS: Readonly<Record<string, number>> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  D: DAY_MS,
  M: 30 * DAY_MS,
  Y: 365 * DAY_MS,
};

const invalid = (name: string, subject: string, problem: string): Error =>
  preconditionFailed(`invalid arg '${name}' for ${subject}: ${problem}`);

/** With the host's default type, where the declaration names none and could be of it. */
export function typedArguments(host: HostEntry, declaration: QueueDeclaration): FieldTable {
  const { durable, exclusive, autoDelete, arguments: table } = declaration;
  if (table.has(TYPE)) return table;
  const type = durable && !exclusive && !autoDelete ? host.defaultQueueType : "classic";
  return new Map(table).set(TYPE, textField(type));
}

function checkArguments(subject: string, table: FieldTable): QueueType {
  const exchange = table.get(DEAD_LETTER_EXCHANGE);
  if (exchange && exchange.type !== "longstr")
    throw preconditionFailed(
      `invalid type '${exchange.type}' for arg '${DEAD_LETTER_EXCHANGE}' in ${subject}`,
    );
  const type = textOf(table.get(TYPE)) === "quorum" ? "quorum" : "classic";
  const check = (name: string, problemOf = ARGUMENTS[name]?.[1]): void => {
    const field = table.get(name);
    const problem = field && problemOf?.(field, table);
    if (problem) throw invalid(name, subject, problem);
  };
  for (const [name, [types]] of Object.entries(ARGUMENTS)) if (types.includes(type)) check(name);
  for (const name of table.keys()) {
    if (Object.hasOwn(ARGUMENTS, name) && !ARGUMENTS[name]?.[0].includes(type))
      throw preconditionFailed(`invalid arg '${name}' for ${subject} of queue type rabbit_${type}_queue`);
  }
  check("x-consumer-timeout", checkConsumerTimeout);
  for (const name of [DEAD_LETTER_EXCHANGE, DEAD_LETTER_KEY]) {
    if (Buffer.byteLength(textOf(table.get(name)) ?? "") > MAX_SHORT_STRING_BYTES)
      throw invalid(name, subject, `"longer than ${MAX_SHORT_STRING_BYTES} bytes"`);
  }
  return type;
}

function startOf(field: FieldValue | undefined, subject: string): QueueRequest["start"] {
  const text = textOf(field);
  if (!field || text === "next") return undefined;
  if (text === "first" || text === "last") return text;
  if (field.type === "timestamp") return { timestamp: Number(field.value) * 1000 };
  const offset = integerOf(field) ?? -1;
  if (offset >= 0 && Number.isSafeInteger(offset)) return { offset };
  const [, amount, unit = ""] = /^(\d+)([a-zA-Z])$/.exec(text ?? "") ?? [];
  const ageMs = Number(amount) * (AGE_UNITS_MS[unit] ?? 0);
  if (ageMs > 0) return { timestamp: Math.max(0, Date.now() - ageMs) };
  throw invalid("x-stream-offset", subject, `{invalid_stream_offset_arg,${shownValue(field)}}`);
}

function rulesOf(table: FieldTable, type: QueueType, autoDelete: boolean): QueueRules {
  const deliveryLimit = integerOf(table.get("x-delivery-limit")) ?? QUORUM_DELIVERY_LIMIT;
  const hasLimit = table.has("x-max-length") || table.has("x-max-length-bytes");
  return {
    messageTtlMs: integerOf(table.get("x-message-ttl")),
    expiresMs: integerOf(table.get("x-expires")),
    maxLength: integerOf(table.get("x-max-length")),
    maxBytes: integerOf(table.get("x-max-length-bytes")),
    refusesWhenFull: (hasLimit && textOf(table.get("x-overflow"))?.startsWith("reject-publish")) || undefined,
    maxPriority: integerOf(table.get("x-max-priority")) || undefined,
    deliveryLimit: type === "quorum" && deliveryLimit >= 0 ? deliveryLimit : undefined,
    deadLetters: table.has(DEAD_LETTER_EXCHANGE) || undefined,
    singleActiveConsumer: table.get("x-single-active-consumer")?.value === true || undefined,
    autoDelete: autoDelete || undefined,
  };
}

/** `declaration` has its final name. `owner` is the session that an exclusive queue would belong to. */
export function planQueue(
  host: HostEntry,
  declaration: QueueDeclaration,
  owner?: string,
): QueueRequest<QueueData> {
  const { name, exclusive, autoDelete, policy } = declaration;
  const durable = declaration.durable && !exclusive;
  const subject = described("queue", name, host.name);
  const declared = typedArguments(host, declaration);
  const table = new Map([...declared, ...(policy ?? [])]);
  const type = checkArguments(subject, table);
  const unfit =
    (autoDelete && "auto-delete") || (exclusive && "exclusive-owner") || (!durable && "non-durable");
  if (type === "quorum" && unfit) throw preconditionFailed(`invalid property '${unfit}' for ${subject}`);
  return {
    kind: QUEUE_KIND,
    ...placeOf(host, name, exclusive),
    rules: rulesOf(table, type, autoDelete),
    creates: { durable, storage: textOf(table.get("x-storage")) as EngineName | undefined },
    start: startOf(table.get("x-stream-offset"), subject),
    data: {
      hostId: host.id,
      vhost: host.name,
      name,
      durable,
      type,
      owner: exclusive ? owner : undefined,
      arguments: packTable(declared),
      policy: policy && packTable(policy),
      deadLetterExchange: textOf(table.get(DEAD_LETTER_EXCHANGE)),
      deadLetterRoutingKey: textOf(table.get(DEAD_LETTER_KEY)),
      declarer: table.has(DEAD_LETTER_EXCHANGE) ? declaration.declarer : undefined,
      insistsOnDeadLetters: textOf(table.get("x-dead-letter-strategy")) === "at-least-once" || undefined,
      deadLettersRefused: textOf(table.get("x-overflow")) === "reject-publish-dlx" || undefined,
      consumerTimeoutMs: integerOf(table.get("x-consumer-timeout")),
    },
  };
}

export function requireEquivalent(host: HostEntry, declaration: QueueDeclaration, queue: AmqpQueue): void {
  const { data, rules } = queue;
  const subject = describedQueue(queue);
  requireSameProperties(subject, {
    durable: [declaration.durable && !declaration.exclusive, data.durable],
    auto_delete: [declaration.autoDelete, rules.autoDelete ?? false],
  });
  const names = Object.keys(ARGUMENTS).filter((name) => ARGUMENTS[name]?.[0].includes(data.type));
  requireSameArguments(subject, names, typedArguments(host, declaration), unpackTable(data.arguments));
}

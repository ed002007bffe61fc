/** Only what the user has changed is sent, since JSON cannot tell the broker a header's AMQP type. */
import type { MessageEdits, QueueMessage } from "@/engine/admin/types";
import { type FieldRows, fieldsOf, textOfValue } from "../amqp/field-editor";
import { encodedValueOf, type Typed, typedOf } from "../messages/draft";

export interface QueueDraft {
  readonly value: Typed;
  readonly headers: FieldRows;
  readonly properties: Readonly<Record<string, string>>;
}

/** The broker takes these off a dead letter that returns. */
const DEATH_HEADER = /^x-(death|(first|last)-death-(reason|queue|exchange))$/;

export function queueDraftOf({ value, encoding, headers, properties, death }: QueueMessage): QueueDraft {
  const own = Object.entries(headers).filter(([name]) => !(death && DEATH_HEADER.test(name)));
  return {
    value: typedOf(value ?? "", encoding),
    headers: own.map(([name, header]) => ({ name, value: textOfValue(header) })),
    properties,
  };
}

const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

export function editsBetween(before: QueueDraft, after: QueueDraft): MessageEdits {
  const oldHeaders = new Map(before.headers.map(({ name, value }) => [name, value]));
  const names = new Set(after.headers.map(({ name }) => name));
  const properties = Object.entries(after.properties)
    .filter(([name, text]) => text !== (before.properties[name] ?? ""))
    .map(([name, text]) => [name, text || null]);
  const isSameValue =
    after.value.notation === before.value.notation && after.value.text === before.value.text;
  return {
    ...(!isSameValue && encodedValueOf(after.value)),
    properties: unlessEmpty(Object.fromEntries(properties)),
    headers: unlessEmpty(fieldsOf(after.headers.filter(({ name, value }) => oldHeaders.get(name) !== value))),
    removeHeaders: unlessEmpty([...oldHeaders.keys()].filter((name) => !names.has(name))),
  };
}

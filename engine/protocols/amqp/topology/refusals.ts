/** RabbitMQ's words. Client libraries and their users match on them. */
import { AmqpError } from "../wire/errors";
import type { FieldTable, FieldValue } from "../wire/field-table";

/** Such as `queue 'jobs' in vhost '/'`. */
export const described = (kind: "queue" | "exchange", name: string, vhost: string): string =>
  `${kind} '${name}' in vhost '${vhost}'`;

export const notFound = (kind: "queue" | "exchange", name: string, vhost: string): AmqpError =>
  new AmqpError("NOT_FOUND", `no ${described(kind, name, vhost)}`);

export const preconditionFailed = (explanation: string): AmqpError =>
  new AmqpError("PRECONDITION_FAILED", explanation);

/** RabbitMQ takes line breaks out of the names in every method but a publish. */
export const cleanName = (name: string): string => name.replace(/[\r\n]/g, "");

export function refuseReservedName(kind: "queue" | "exchange", name: string): void {
  if (name.startsWith("amq."))
    throw new AmqpError("ACCESS_REFUSED", `${kind} name '${name}' contains reserved prefix 'amq.*'`);
}

export function refuseDefaultExchange(name: string): void {
  if (name === "") throw new AmqpError("ACCESS_REFUSED", "operation not permitted on the default exchange");
}

export function shownValue(field: FieldValue): string {
  switch (field.type) {
    case "array":
      return `[${field.value.map(shownValue)}]`;
    case "table":
      return `[${[...field.value].map(([name, value]) => `{${name},${shownValue(value)}}`)}]`;
    case "decimal":
      return `{${field.value.places},${field.value.digits}}`;
    case "float":
    case "double":
      return Number.isInteger(field.value) ? field.value.toFixed(1) : String(field.value);
    default:
      return String(field.value ?? "undefined");
  }
}

const inequivalent = (subject: string, name: string, received: string, current: string): AmqpError =>
  preconditionFailed(
    `inequivalent arg '${name}' for ${subject}: received ${received} but current is ${current}`,
  );

/** By the name of each property, what was received and what is current. */
export function requireSameProperties(
  subject: string,
  properties: Readonly<Record<string, readonly [received: unknown, current: unknown]>>,
): void {
  for (const [name, [received, current]] of Object.entries(properties))
    if (received !== current) throw inequivalent(subject, name, `'${received}'`, `'${current}'`);
}

/** Integers of different widths are the same. */
export function requireSameArguments(
  subject: string,
  names: readonly string[],
  received: FieldTable,
  current: FieldTable,
): void {
  for (const name of names) {
    const pair = [received.get(name), current.get(name)];
    const hasBoth = !pair.includes(undefined);
    const [ofReceived = "", ofCurrent = ""] = pair.map((field) => {
      if (!field) return "none";
      return hasBoth ? `'${shownValue(field)}'` : `the value '${shownValue(field)}' of type '${field.type}'`;
    });
    const [isText, wasText] = pair.map((field) => field?.type === "longstr");
    if (ofReceived !== ofCurrent || isText !== wasText)
      throw inequivalent(subject, name, ofReceived, ofCurrent);
  }
}

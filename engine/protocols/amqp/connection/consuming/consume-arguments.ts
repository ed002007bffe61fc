import type { AmqpQueue } from "../../topology/types";
import { AmqpError } from "../../wire/errors";
import { type FieldTable, integerOf } from "../../wire/field-table";

export interface ConsumeArguments {
  readonly priority: number;
  readonly timeoutMs: number | undefined;
}

export const describeQueue = ({ data }: AmqpQueue): string => `queue '${data.name}' in vhost '${data.vhost}'`;

export function readConsumeArguments(queue: AmqpQueue, table: FieldTable): ConsumeArguments {
  const invalid = (name: string, detail: string): AmqpError =>
    new AmqpError("PRECONDITION_FAILED", `invalid arg '${name}' for ${describeQueue(queue)}${detail}`);

  function integer(name: string): number | undefined {
    const field = table.get(name);
    const value = integerOf(field);
    if (field && value === undefined) throw invalid(name, `: "expected integer, got ${field.type}"`);
    return value;
  }

  // A queue's consumers share one position, so only its declaration can choose that.
  if (table.has("x-stream-offset")) {
    throw invalid("x-stream-offset", ` of queue type rabbit_${queue.data.type}_queue`);
  }
  const timeoutMs = integer("x-consumer-timeout");
  if (timeoutMs !== undefined && timeoutMs < 0)
    throw invalid("x-consumer-timeout", `: {value_negative,${timeoutMs}}`);
  return { priority: integer("x-priority") ?? 0, timeoutMs: timeoutMs ?? queue.data.consumerTimeoutMs };
}

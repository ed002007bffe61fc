import { type FieldTable, integerOf, textOf } from "../wire/field-table";

export const DELAY_HEADER = "x-delay";

/** Clients send it as an integer, a float or text. It is no delay unless it is positive. */
export function delayMsIn(headers: FieldTable | undefined): number {
  const field = headers?.get(DELAY_HEADER);
  if (field?.type === "double" || field?.type === "float") return Math.trunc(field.value) || 0;
  return integerOf(field) ?? Number(/^[+-]?\d+$/.exec(textOf(field) ?? "")?.[0] ?? 0);
}

/** A message's further routing keys, in its `CC` and `BCC` headers. */
import { preconditionFailed } from "../topology/refusals";
import { type FieldTable, type FieldValue, textOf } from "../wire/field-table";

const NONE: readonly string[] = [];

export const textsOf = (field: FieldValue | undefined): readonly string[] =>
  field?.type === "array" ? field.value.flatMap((item) => textOf(item) ?? []) : NONE;

/** Refuses a header that is no array. */
export function selectedKeysOf(headers: FieldTable | undefined): readonly string[] {
  if (!headers?.has("CC") && !headers?.has("BCC")) return NONE;
  return ["CC", "BCC"].flatMap((name) => {
    const field = headers.get(name);
    if (field && field.type !== "array")
      throw preconditionFailed(`invalid message: {unacceptable_type_in_header,"${name}",${field.type}}`);
    return textsOf(field);
  });
}

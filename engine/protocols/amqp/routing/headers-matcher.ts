/** Bindings are found by the headers that a message has, so those that ask for other values cost nothing. */
import { SetMap } from "../../../common/set-map";
import { packTable, unpackTable } from "../topology/entries";
import { preconditionFailed, shownValue } from "../topology/refusals";
import type { Binding } from "../topology/topology";
import { type FieldTable, type FieldValue, textOf } from "../wire/field-table";
import type { Address, Matcher } from "./matchers";

const MODE = "x-match";
const MODES = ["all", "any", "all-with-x", "any-with-x"];

export function checkMatchMode(table: FieldTable): void {
  const mode = table.get(MODE);
  if (!mode || MODES.includes(textOf(mode) ?? "")) return;
  throw preconditionFailed(
    mode.type === "longstr"
      ? `Invalid x-match field value <<"${mode.value}">>; expected all, any, all-with-x, or any-with-x`
      : `Invalid x-match field type ${mode.type} (value ${shownValue(mode)}); expected longstr`,
  );
}

/** Equal for values that match: integers of any width, floats of either, and text and bytes. */
function valueTermOf(field: FieldValue): string {
  switch (field.type) {
    case "longstr":
    case "binary":
      return `s${field.value.toString("latin1")}`;
    case "float":
    case "double":
      return `f${field.value}`;
    case "array":
    case "table":
    case "decimal":
      return `c${packTable(new Map([["", field]]))}`;
    default:
      return `=${field.value}`;
  }
}

/** With no value, or a void one, it stands for the header's presence. */
const termOf = (name: string, field?: FieldValue): string =>
  `${name.length}:${name}${field && field.type !== "void" ? valueTermOf(field) : ""}`;

function conditionOf(binding: Binding): { terms: string[]; needed: number } {
  const table = unpackTable(binding.arguments);
  const mode = textOf(table.get(MODE)) ?? "all";
  const terms = [...table]
    .filter(([name]) => (mode.endsWith("-with-x") ? name !== MODE : !name.startsWith("x-")))
    .map(([name, field]) => termOf(name, field));
  return { terms, needed: mode.startsWith("any") ? 1 : terms.length };
}

export class HeadersMatcher implements Matcher {
  /** A binding that needs all its terms is listed under the rarest one alone. */
  private readonly byTerm = new SetMap<string, Binding>();
  private readonly requiredTerms = new Map<Binding, readonly string[]>();
  private readonly unconditional = new Set<Binding>();

  add(binding: Binding): void {
    const { terms, needed } = conditionOf(binding);
    if (needed === 0) this.unconditional.add(binding);
    else if (needed === 1) for (const term of terms) this.byTerm.add(term, binding);
    else {
      const rarest = terms.reduce((a, b) => (this.byTerm.get(b).size < this.byTerm.get(a).size ? b : a));
      this.byTerm.add(rarest, binding);
      this.requiredTerms.set(binding, terms);
    }
  }

  delete(binding: Binding): void {
    this.unconditional.delete(binding);
    this.requiredTerms.delete(binding);
    for (const term of conditionOf(binding).terms) this.byTerm.delete(term, binding);
  }

  match({ headers }: Address, found: Binding[]): void {
    for (const binding of this.unconditional) found.push(binding);
    const present = new Set<string>();
    for (const [name, field] of headers ?? [])
      if (name !== "BCC") present.add(termOf(name)).add(termOf(name, field));
    for (const term of present) {
      for (const binding of this.byTerm.get(term))
        if (this.requiredTerms.get(binding)?.every((each) => present.has(each)) ?? true) found.push(binding);
    }
  }
}

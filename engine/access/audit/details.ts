/** What of a request may be kept: a few short values, and no secret. */
import type { Details } from "./types";

const MAX_TEXT_LENGTH = 300;
const MAX_FIELDS = 32;
/** So that refusals cannot be made large enough to push changes out of the log. */
const MAX_FIELDS_IF_NOT_DONE = 4;
const MAX_NAME_LENGTH = 64;
const MAX_LISTED = 10;
const MAX_DEPTH = 3;
const SECRET_FIELD = /password|passphrase|secret|credential|jaas|^(current|edits|file|messages)$/i;
/** People paste a token where its id belongs. */
const TOKEN = /bmq_[\w-]{20,}/g;
const HIDDEN = "(hidden)";

export function shortened(text: string): string {
  const safe = text.slice(0, 2 * MAX_TEXT_LENGTH).replace(TOKEN, HIDDEN);
  return safe.length > MAX_TEXT_LENGTH ? `${safe.slice(0, MAX_TEXT_LENGTH)}…` : safe;
}

function listed(items: readonly unknown[]): string | number {
  const shown = items.slice(0, MAX_LISTED);
  if (shown.some((item) => typeof item === "object")) return items.length;
  const rest = items.length - shown.length;
  return shortened(shown.join(", ")) + (rest > 0 ? ` and ${rest} more` : "");
}

/** Nested fields get dotted names, and a list of objects becomes its length. */
export function detailsOf(request: object, isDone: boolean): Details {
  const fields: [string, Details[string]][] = [];
  function visit(parent: object, prefix: string, depth: number): void {
    for (const [key, value] of parent instanceof Map ? parent : Object.entries(parent)) {
      if (fields.length === (isDone ? MAX_FIELDS : MAX_FIELDS_IF_NOT_DONE)) return;
      if (value === undefined || ArrayBuffer.isView(value)) continue;
      const name = (prefix + key).slice(0, MAX_NAME_LENGTH);
      if (value === null || typeof value === "number" || typeof value === "boolean")
        fields.push([name, value]);
      else if (SECRET_FIELD.test(key)) fields.push([name, HIDDEN]);
      else if (Array.isArray(value)) fields.push([name, listed(value)]);
      else if (typeof value !== "object") fields.push([name, shortened(String(value))]);
      else if (depth < MAX_DEPTH) visit(value, `${name}.`, depth + 1);
    }
  }
  visit(request, "", 1);
  return Object.fromEntries(fields);
}

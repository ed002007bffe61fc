/** What zod found, in a user's words. */
import type { core } from "zod";

/** Such as `messages[1].value`. */
export const nameOfPath = (path: readonly PropertyKey[]): string =>
  path
    .map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`))
    .join("")
    .replace(/^\./, "");

export function describeIssue(issue: core.$ZodIssue): string {
  if (issue.code === "unrecognized_keys") {
    return `Unknown field ${issue.keys.map((key) => `"${nameOfPath([...issue.path, key])}"`).join(", ")}`;
  }
  const reason = issue.message
    .replace(/^Invalid input: /, "")
    .replace(/^(expected .*), received undefined$/, "required");
  return issue.path.length > 0 ? `${nameOfPath(issue.path)}: ${reason}` : reason;
}

/** Turns admin calls into audit entries, and lists them. */
import type { Access } from "../../access";
import type { Origin } from "../../access/audit";
import { BrokerError } from "../../common/errors";
import type { Attempt, Auditor, Caller, Served } from "../gate/types";
import { numbersIn } from "../paging";
import type { Admin } from "../types";
import type { AuditAdmin } from "./types";

type Fields = Record<string, unknown>;

/** The first that a call has is its target. */
const TARGET_FIELDS = ["name", "id", "clientId", "filter", "source"];

const ACTIONS: { readonly [Method in keyof Admin]?: string } = {
  startSession: "logIn",
  endSession: "logOut",
};

const RULE_FIELDS = ["id", "user", "effect", "resource", "pattern", "actions", "vhost"];
const TOKEN_FIELDS = ["id", "user", "kind", "label", "expiresAt"];

/** Only these fields of an answer are kept, so a new one cannot leak. */
const ANSWER_FIELDS: { readonly [Method in keyof Admin]?: readonly string[] } = {
  createUser: ["role"],
  deleteUser: ["removes"],
  importUsers: ["created", "updated", "skipped", "admins"],
  createRule: RULE_FIELDS,
  deleteRule: RULE_FIELDS,
  createToken: TOKEN_FIELDS,
  revokeToken: TOKEN_FIELDS,
};

export const originOf = (caller: Caller): Origin => ({ ...caller, identity: caller });

/** Absent for a dry run, which changes nothing. */
function entryOf(
  { caller, method, request }: Attempt,
  answer?: Fields,
): { action: string; target: string | null; details: Fields } | undefined {
  const { dryRun, file: _, ...details } = (request ?? {}) as Fields;
  if (dryRun === true) return undefined;
  for (const field of ["jobId", ...(ANSWER_FIELDS[method] ?? [])])
    details[field] = answer?.[field] ?? details[field];
  // What is done to a user's tokens and rules is found under its name.
  const field = ["user", ...TARGET_FIELDS].find((each) => details[each] !== undefined);
  const isOwn = method === "changeOwnPassword" || method in ACTIONS;
  const target = field ? String(details[field]) : isOwn ? caller.claim.user : null;
  if (field) details[field] = undefined;
  return { action: ACTIONS[method] ?? method, target, details };
}

/** For `serveAdmin`. */
export function auditAttempts({ audit }: Access): Auditor {
  return {
    async before(attempt) {
      const entry = entryOf(attempt);
      return entry && audit.intend(originOf(attempt.caller), entry.action, entry.target, entry.details);
    },
    async after(attempt, outcome, intent) {
      const entry = entryOf(attempt, "value" in outcome ? (outcome.value as Fields | undefined) : undefined);
      if (!entry) return;
      const { action, target, details } = entry;
      const error =
        "error" in outcome ? new BrokerError(outcome.error.code, outcome.error.message) : undefined;
      await audit.note(originOf(attempt.caller), action, target, { details, error, intent });
    },
  };
}

export function createAuditAdmin({ audit }: Access): Served<AuditAdmin> {
  return {
    async listAudit({ cursor, ...query }) {
      const { items, before } = await audit.search({ ...query, before: numbersIn(cursor, 1)?.[0] });
      return { items, nextCursor: before === null ? null : String(before) };
    },
  };
}

/** Turns admin calls into audit entries, and lists them. */
import type { Access } from "../../access";
import type { Origin } from "../../access/audit";
import { BrokerError } from "../../common/errors";
import type { Attempt, Caller, Served } from "../gate/types";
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

/** For `serveAdmin`. A dry run changes nothing, and leaves no entry. */
export function auditAttempts({ audit }: Access): (attempt: Attempt) => Promise<void> {
  return async ({ caller, method, request, outcome }) => {
    const { dryRun, file: _, ...details } = (request ?? {}) as Fields;
    if (dryRun === true) return;
    const answer = "value" in outcome ? (outcome.value as Fields | undefined) : undefined;
    for (const field of ["jobId", ...(ANSWER_FIELDS[method] ?? [])])
      details[field] = answer?.[field] ?? details[field];
    // What is done to a user's tokens and rules is found under its name.
    const field = ["user", ...TARGET_FIELDS].find((each) => details[each] !== undefined);
    const isOwn = method === "changeOwnPassword" || method in ACTIONS;
    const target = field ? String(details[field]) : isOwn ? caller.claim.user : null;
    if (field) details[field] = undefined;
    const error = "error" in outcome ? new BrokerError(outcome.error.code, outcome.error.message) : undefined;
    await audit.note(originOf(caller), ACTIONS[method] ?? method, target, { details, error });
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

/** Each names its fields, so that no hash or digest can reach an answer. */
import type { StoredUser } from "../../access/store";
import type { Rule, Token } from "../../access/types";
import type { RuleView, UserView } from "./types";

export function userView({ name, role, createdAt, limits, password }: StoredUser): UserView {
  return { name, role, createdAt, limits, passwordKind: password?.kind ?? "none" };
}

export function tokenView({ id, user, kind, label, createdAt, expiresAt }: Token): Token {
  return { id, user, kind, label, createdAt, expiresAt };
}

export const ruleView = (rule: Rule): RuleView => ({ ...rule, actions: [...rule.actions] });

/** Users and rules as entries, and their part of a plan. */
import type { Access } from "../../access";
import { checkRule, checkUser, type RuleRequest, type UserEdit, userNotFound } from "../../access/editor";
import { isPassword, type StoredPassword } from "../../access/passwords";
import type { StoredUser } from "../../access/store";
import { ACTIONS, DEFAULT_VHOST, type User } from "../../access/types";
import { invalid } from "../../common/errors";
import { quoted } from "../words";
import { canonical, changesOf, withDefaults, withoutDefaults } from "./fields";
import { Conflict, type Plan } from "./plan";
import type { RuleEntry, Setup, UserEntry } from "./types";

const USER_DEFAULTS: Pick<User, "role" | "limits"> = { role: "client", limits: {} };
const RULE_DEFAULTS: Required<Omit<RuleRequest, "user" | "pattern" | "actions">> = {
  effect: "allow",
  resource: "topic",
  vhost: DEFAULT_VHOST,
};

export const userEntryOf = ({ name, role, limits }: User): UserEntry =>
  withoutDefaults<UserEntry>({ name, role, limits }, USER_DEFAULTS);

export function ruleEntryOf({ user, effect, resource, pattern, vhost, actions }: RuleEntry): RuleEntry {
  const ordered = ACTIONS.filter((action) => actions.includes(action));
  return withoutDefaults<RuleEntry>(
    { user, effect, resource, pattern, vhost, actions: ordered },
    RULE_DEFAULTS,
  );
}

export function ruleKeyOf(rule: RuleEntry): string {
  const { user, resource, pattern, vhost, effect, actions } = withDefaults(ruleEntryOf(rule), RULE_DEFAULTS);
  return canonical([user, resource, pattern, vhost, effect, actions]);
}

function ruleNameOf(rule: RuleEntry): string {
  const { user, effect, resource, pattern, actions } = withDefaults(ruleEntryOf(rule), RULE_DEFAULTS);
  return `${effect} ${user} to ${actions.join(", ")} ${resource} ${pattern}`;
}

export class AccountsPlanner {
  /** Each user that changes, as it will be. Of a password, only whether there is one counts. */
  private readonly after = new Map<string, StoredUser | undefined>();

  constructor(
    private readonly access: Access,
    private readonly plan: Plan,
  ) {}

  async planAll({ users, rules }: Setup, caller: string | null): Promise<void> {
    await this.planUsers(users, caller);
    await this.planRules(rules);
  }

  private async planUsers(entries: UserEntry[] | undefined, caller: string | null): Promise<void> {
    const { plan, after } = this;
    const { store, editor } = this.access;
    const [created, updated]: [UserEdit[], UserEdit[]] = [[], []];
    // One write for each kind, since the first user must be an admin, and an admin must remain.
    const put = async (): Promise<void> => {
      if (created.length > 0) await editor.putUsers(created, "new");
      if (updated.length > 0) await editor.putUsers(updated, "known");
    };
    const planUser = async ({ name, password, ...given }: UserEntry, place: string): Promise<void> => {
      checkUser({ name, password });
      const old = store.users.get(name);
      const wanted = withDefaults(given, plan.prunes ? USER_DEFAULTS : {});
      const changed = withoutDefaults(wanted, old ?? {});
      if (name === caller && changed.role && !given.role)
        throw new Conflict(`You are ${quoted(name)}, whom pruning would make a client. Write "role: admin"`);
      const keepsPassword =
        password === undefined || (old && (await isPassword(Buffer.from(password), old.password)));
      if (old && keepsPassword && Object.keys(changed).length === 0) return;
      const hash = keepsPassword ? old?.password : ({} as StoredPassword);
      after.set(name, { ...USER_DEFAULTS, ...old, ...changed, name, password: hash } as StoredUser);
      (old ? updated : created).push({ name, ...changed, password: keepsPassword ? undefined : password });
      const fields = changesOf(changed, old ?? {});
      if (!keepsPassword) fields.push({ name: "password", from: null, to: null });
      const warnings = old || hash ? [] : ["It has no password, so it logs in only by token or certificate."];
      plan.add(
        "users",
        place,
        { action: old ? "update" : "create", kind: "user", name, fields, warnings },
        put,
      );
    };
    const names = await plan.each("user", entries, ({ name }) => name, planUser);

    for (const name of plan.prunes && entries ? [...store.users.keys()] : []) {
      if (names.has(name)) continue;
      if (name === caller) plan.problems.push(`users: You are ${quoted(name)}, whom pruning would delete`);
      after.set(name, undefined);
      const warnings = ["Its tokens and rules go with it."];
      plan.add("old users", "users", { action: "delete", kind: "user", name, warnings }, () =>
        editor.deleteUser(name),
      );
    }
    if (after.size > 0) await plan.check("users", () => editor.checkKeepsAdmin(after));
  }

  private async planRules(entries: RuleEntry[] | undefined): Promise<void> {
    const { plan, after } = this;
    const { store, editor } = this.access;
    if (!entries) return;
    const known: [id: string, key: string, rule: RuleEntry][] = [];
    for (const rule of [...store.book.rules.values()]) {
      if (plan.pacer.due) await plan.pacer.rest();
      known.push([rule.id, ruleKeyOf(rule), rule]);
    }
    const knownKeys = new Set(known.map(([, key]) => key));
    const [added, removedIds]: [RuleRequest[], string[]] = [[], []];
    // One write, so that no `allow` holds for a moment without its `deny`.
    const write = (): Promise<void> => editor.replaceRules(added, removedIds, ruleKeyOf);

    const keys = await plan.each("rule", entries, ruleKeyOf, (entry, place, key) => {
      const rule = withDefaults(entry, RULE_DEFAULTS);
      const { user, vhost } = rule;
      checkRule(rule);
      if (after.has(user) && !after.get(user))
        throw invalid(`${quoted(user)} is not listed under users, so pruning would delete it`);
      if (!user.endsWith("*") && !after.has(user) && !store.users.has(user)) throw userNotFound(user);
      if (knownKeys.has(key)) return;
      added.push(rule);
      plan.add("rules", place, { action: "create", kind: "rule", name: ruleNameOf(rule), vhost }, write);
    });
    for (const [id, key, rule] of plan.prunes ? known : []) {
      if (keys.has(key)) continue;
      removedIds.push(id);
      plan.add(
        "rules",
        "rules",
        { action: "delete", kind: "rule", name: ruleNameOf(rule), vhost: rule.vhost },
        write,
      );
    }
  }
}

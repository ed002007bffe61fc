import type { Access } from "../../access";
import { type RuleRequest, userNotFound } from "../../access/editor";
import type { StoredUser } from "../../access/store";
import { ACTIONS, DEFAULT_VHOST, RESOURCES, type Role } from "../../access/types";
import type { Served } from "../gate/types";
import { matchesSearch, pageOf } from "../paging";
import { appliesTo } from "./rules";
import type { UserAdmin, UserOutcome } from "./types";
import { ruleView, tokenView, userView } from "./views";

/** Rules hold over every protocol and roles only in the API, so a viewer gets no more than `read`. */
function rulesForAll(user: string, role: Role): RuleRequest[] {
  if (role === "admin") return [];
  const actions = role === "viewer" ? (["read"] as const) : ACTIONS;
  return RESOURCES.map((resource) => {
    const vhost = resource === "topic" || resource === "exchange" ? "*" : DEFAULT_VHOST;
    return { user, resource, pattern: "*", actions, vhost };
  });
}

export function createUserAdmin({ store, editor }: Access): Served<UserAdmin> {
  const { table, users, tokens, book } = store;

  function requireUser(name: string): StoredUser {
    const user = users.get(name);
    if (!user) throw userNotFound(name);
    return user;
  }

  function isBlind({ name, role }: StoredUser): boolean {
    if (role !== "viewer" && role !== "operator") return false;
    for (const rule of book.rules.values())
      if (rule.effect === "allow" && appliesTo(rule, name)) return false;
    return true;
  }

  function outcomeOf(name: string): UserOutcome {
    const user = requireUser(name);
    const warnings = isBlind(user)
      ? [
          `No rule allows ${JSON.stringify(name)} anything yet, so the console shows it no topic, queue or group`,
        ]
      : [];
    return { ...userView(user), warnings };
  }

  return {
    async listUsers({ search, role, ...request }) {
      const page = await pageOf(
        users.values(),
        request,
        (user) => (!role || user.role === role) && matchesSearch(user.name, search) && [user.name],
      );
      return { ...page, items: page.items.map(userView) };
    },

    getUser: async ({ name }) => userView(requireUser(name)),

    async createUser({ allowAll, ...edit }) {
      await editor.putUsers([edit], "new");
      const rules = allowAll ? rulesForAll(edit.name, edit.role ?? "client") : [];
      if (rules.length > 0) await editor.addRules(rules);
      return outcomeOf(edit.name);
    },

    async updateUser(edit) {
      await editor.putUsers([edit], "known");
      return outcomeOf(edit.name);
    },

    async deleteUser({ name, dryRun = false }) {
      await table.whenCurrent();
      requireUser(name);
      editor.checkKeepsAdmin(new Map([[name, undefined]]));
      const isOwn = ({ user }: { user: string }): boolean => user === name;
      const removes = {
        tokens: [...tokens.values()].filter(isOwn).map(tokenView),
        rules: [...book.rules.values()].filter(isOwn).map(ruleView),
      };
      if (!dryRun) await editor.deleteUser(name);
      return { name, dryRun, removes };
    },
  };
}

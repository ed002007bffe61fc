/** Users and rules for a broker in this process. */
import type { Access } from "..";
import type { RuleRequest } from "../editor";
import type { Rule } from "../types";

/** Such as `read,write topic orders.*`, `deny read topic secret` or `read exchange logs in shop`. */
function ruleOf(user: string, text: string): RuleRequest {
  const denies = text.startsWith("deny ");
  const [actions = "", resource, pattern, , vhost] = text.split(" ").slice(denies ? 1 : 0);
  const effect = denies ? "deny" : "allow";
  return { user, effect, actions: actions.split(","), resource, pattern, vhost } as RuleRequest;
}

export function usersOf({ access }: { access: Access }) {
  const { editor, store } = access;
  const loginOf = (username: string) => ({ username, password: `password of ${username}` });
  const grant = (user: string, ...rules: string[]): Promise<Rule[]> =>
    editor.addRules(rules.map((rule) => ruleOf(user, rule)));

  /** The first call makes `admin` too. */
  async function add(name: string, ...rules: string[]) {
    if (store.users.size === 0)
      await editor.putUsers([{ name: "admin", role: "admin", password: loginOf("admin").password }]);
    await editor.putUsers([{ name, password: loginOf(name).password }]);
    if (rules.length > 0) await grant(name, ...rules);
    return loginOf(name);
  }

  return { add, grant, admin: loginOf("admin") };
}

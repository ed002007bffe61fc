import type { Access } from "../../access";
import { userNotFound } from "../../access/editor";
import type { Capability, Permission, Rule } from "../../access/types";
import { BrokerError } from "../../common/errors";
import type { Served } from "../gate/types";
import { matchesSearch, pageOf } from "../paging";
import type { RuleAdmin } from "./types";
import { ruleView } from "./views";

/** What the console and the API ask of a role, on top of the rule. */
const CAPABILITY_FOR: Readonly<Record<Permission["action"], Capability>> = {
  describe: "read",
  read: "read",
  write: "write",
  manage: "operate",
};

export const appliesTo = ({ user }: Rule, name: string): boolean =>
  user.endsWith("*") ? name.startsWith(user.slice(0, -1)) : user === name;

export function createRuleAdmin(access: Access): Served<RuleAdmin> {
  const { editor, store } = access;
  const { rules } = store.book;
  return {
    async listRules({ search, user, resource, ...request }) {
      const page = await pageOf(
        rules.values(),
        request,
        (rule) =>
          (user === undefined || appliesTo(rule, user)) &&
          (!resource || rule.resource === resource) &&
          (matchesSearch(rule.user, search) || matchesSearch(rule.pattern, search)) && [
            rule.user,
            rule.resource,
            rule.pattern,
            rule.id,
          ],
      );
      return { ...page, items: page.items.map(ruleView) };
    },

    createRule: async (request) => ruleView((await editor.addRules([request]))[0] as Rule),

    async deleteRule({ id, dryRun = false }) {
      await store.table.whenCurrent();
      const rule = rules.get(id);
      if (!rule) throw new BrokerError("RULE_NOT_FOUND", `There is no rule ${JSON.stringify(id)}`);
      if (!dryRun) await editor.deleteRule(id);
      return { ...ruleView(rule), dryRun };
    },

    async testPermission({ user, clientId, ...permission }) {
      const identity = access.identityOfUser(clientId === undefined ? "http" : "mqtt", user);
      if (!identity) throw userNotFound(user);
      const asked = clientId === undefined ? identity : identity.withClientId(clientId);
      const { allowed, rule, reason } = asked.decide(permission);
      const warnings =
        allowed && !identity.can(CAPABILITY_FOR[permission.action])
          ? [
              `That holds over Kafka, MQTT and AMQP. In the console and the API, the role ${identity.user?.role} may not ${permission.action}`,
            ]
          : [];
      return { allowed, rule: rule ? ruleView(rule) : null, reason, warnings };
    },
  };
}

"use client";

import type { ReactNode } from "react";
import { useAccount } from "../account/account";
import { showView, useViewState } from "../data/view-state";
import { Card } from "../ui/card";
import { Tabs } from "../ui/choice";
import { LoadingRows } from "../ui/states";
import { AuditTab } from "./audit-tab";
import { FirstAdmin, LogInFirst } from "./first-admin";
import { accessPath, type Tab } from "./parts";
import { RulesTab } from "./rules-tab";
import { TokensTab } from "./tokens-tab";
import { UsersTab } from "./users-tab";

const TITLES = { users: "Users", rules: "Rules", tokens: "Tokens", audit: "Audit log" };
const VIEWS = { users: UsersTab, rules: RulesTab, tokens: TokensTab, audit: AuditTab };

export function AccessPage(): ReactNode {
  const account = useAccount();
  const view = useViewState();
  if (!account)
    return (
      <Card>
        <LoadingRows />
      </Card>
    );
  const { hasUsers, user, capabilities } = account;
  if (hasUsers && user === null) return <LogInFirst />;

  const ofAdmin: [Tab, ...Tab[]] = hasUsers ? ["users", "rules", "tokens", "audit"] : ["users", "audit"];
  const tabs: [Tab, ...Tab[]] = capabilities.includes("administer") ? ofAdmin : ["tokens"];
  const tab = view.oneOf("tab", tabs) ?? tabs[0];
  const View = tab === "users" && !hasUsers ? FirstAdmin : VIEWS[tab];
  return (
    <Tabs
      label="Views of access"
      value={tab}
      options={tabs.map((each) => [each, TITLES[each]])}
      onChange={(next) => showView(accessPath(next))}
    >
      <View />
    </Tabs>
  );
}

import type { Broker } from "../../types";
import type { Served } from "../gate/types";
import { createRuleAdmin } from "./rules";
import { createTokenAdmin } from "./tokens";
import type { AccountsAdmin } from "./types";
import { createUserAdmin } from "./users";

export function createAccountsAdmin({ access }: Broker): Served<AccountsAdmin> {
  return { ...createUserAdmin(access), ...createTokenAdmin(access), ...createRuleAdmin(access) };
}

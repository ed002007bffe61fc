import type { Broker } from "../../types";
import type { Served } from "../gate/types";
import type { FindJob } from "../node-jobs";
import { createAuditAdmin } from "./audit";
import { UserImports } from "./imports";
import { createRuleAdmin } from "./rules";
import { createTokenAdmin } from "./tokens";
import type { AccountsAdmin } from "./types";
import { createUserAdmin } from "./users";

export function createAccountsAdmin(broker: Broker): {
  admin: Served<AccountsAdmin>;
  findJob: FindJob;
} {
  const { access } = broker;
  const imports = new UserImports(broker);
  return {
    admin: {
      ...createUserAdmin(access),
      ...createTokenAdmin(access),
      ...createRuleAdmin(access),
      ...createAuditAdmin(access),
      importUsers: (...call) => imports.start(...call),
    },
    findJob: (id, identity) => (imports.jobs.isOwn(id) ? imports.job(id, identity) : undefined),
  };
}

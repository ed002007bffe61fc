import type { AuditEntry, AuditQuery } from "../../access/audit/types";
import type { RuleRequest } from "../../access/editor";
import type { IfExists, UserFileFormat } from "../../access/import/types";
import type { Permission, Resource, Role, Rule, Token, User, UserLimits } from "../../access/types";
import type { Page, PageRequest } from "../types";

export const PASSWORD_KINDS = ["scram", "mosquitto", "none"] as const;

export interface UserView extends User {
  /** A hash from Mosquitto serves every login but SCRAM. */
  readonly passwordKind: (typeof PASSWORD_KINDS)[number];
}

export interface RuleView extends Omit<Rule, "actions"> {
  readonly actions: Rule["actions"][number][];
}

export interface UserFields {
  name: string;
  role?: Role;
  limits?: UserLimits;
}

export interface UserOutcome extends UserView {
  readonly warnings: string[];
}

export interface UserDeletion {
  name: string;
  dryRun: boolean;
  removes: { tokens: Token[]; rules: RuleView[] };
}

export interface Verdict {
  allowed: boolean;
  rule: RuleView | null;
  reason: string;
  warnings: string[];
}

type Listing<Filter, Item> = (
  request: PageRequest & { search?: string } & Filter,
) => Promise<Page<Item> & { total: number }>;

export interface UserAdmin {
  listUsers: Listing<{ role?: Role }, UserView>;
  getUser(request: { name: string }): Promise<UserView>;
  createUser(request: UserFields & { password?: string; allowAll?: boolean }): Promise<UserOutcome>;
  updateUser(request: UserFields & { password?: string | null }): Promise<UserOutcome>;
  deleteUser(request: { name: string; dryRun?: boolean }): Promise<UserDeletion>;
}

export interface TokenAdmin {
  listTokens: Listing<{ user?: string; kind?: Token["kind"] }, Token>;
  createToken(request: {
    user?: string;
    label: string;
    expiresAt?: number | null;
  }): Promise<Token & { secret: string }>;
  revokeToken(request: { id: string; dryRun?: boolean }): Promise<Token & { dryRun: boolean }>;
}

export interface RuleAdmin {
  listRules: Listing<{ user?: string; resource?: Resource }, RuleView>;
  createRule(request: RuleRequest): Promise<RuleView>;
  deleteRule(request: { id: string; dryRun?: boolean }): Promise<RuleView & { dryRun: boolean }>;
  testPermission(request: Permission & { user: string; clientId?: string }): Promise<Verdict>;
}

export interface AuditAdmin {
  listAudit(request: Omit<AuditQuery, "before"> & PageRequest): Promise<Page<AuditEntry>>;
}

export interface ImportRequest {
  format: UserFileFormat;
  /** Its text. */
  file: string;
  ifExists?: IfExists;
  dryRun?: boolean;
}

export interface ImportOutcome {
  created: number;
  updated: number;
  skipped: number;
  /** The names of those that it makes admins, or changes as admins. */
  admins: string[];
  dryRun: boolean;
  /** Null unless the import goes on. */
  jobId: string | null;
  warnings: string[];
}

export interface AccountsAdmin extends UserAdmin, TokenAdmin, RuleAdmin, AuditAdmin {
  importUsers(request: ImportRequest): Promise<ImportOutcome>;
}

/**
 * Users, tokens and rules, on every node. In the table the keys are `user/NAME`, `token/ID` and `rule/ID`, and the
 * values are JSON with a `version` of 1. The key `revision` changes with every edit of users or rules.
 */
import type { Logger } from "../common/logger";
import { SharedTable } from "../topics/shared-table";
import type { StoredPassword } from "./passwords";
import { RuleBook } from "./rule-book";
import type { Rule, Token, User } from "./types";

export interface StoredUser extends User {
  readonly id: string;
  /** Absent for one who logs in only by certificate or token. */
  readonly password?: StoredPassword | undefined;
}

export interface StoredToken extends Token {
  readonly userId: string;
  /** SHA-256 of the secret, which is random, in base64. */
  readonly digest: string;
  /** A session ends with the password that began it. */
  readonly passwordId?: string | undefined;
}

export const userKey = (name: string): string => `user/${name}`;
export const tokenKey = (id: string): string => `token/${id}`;
export const ruleKey = (id: string): string => `rule/${id}`;
export const REVISION_KEY = "revision";

export const encodeEntry = (entry: StoredUser | StoredToken | Rule): Buffer =>
  Buffer.from(JSON.stringify({ version: 1, ...entry }));

/** The salt is new with each password, and no secret. */
export const passwordIdOf = ({ password }: StoredUser): string | undefined => password?.salt;

export class AccessStore {
  /** Rises with every change but a further user or token, which alters no decision. */
  version = 0;
  readonly users = new Map<string, StoredUser>();
  readonly tokens = new Map<string, StoredToken>();
  readonly book = new RuleBook();
  readonly table: SharedTable;
  private hasBeenCurrent = false;

  constructor(
    host: ConstructorParameters<typeof SharedTable>[0],
    logger: Logger,
    private readonly onChanged: () => void,
  ) {
    this.table = new SharedTable(host, logger, {
      name: "access",
      apply: (key, value) => this.apply(key, value),
    });
  }

  /** Until then, an empty store does not mean that there are no users. */
  get isKnown(): boolean {
    this.hasBeenCurrent ||= this.table.isCurrent;
    return this.hasBeenCurrent;
  }

  private apply(key: string, value: Buffer | null): void {
    if (key === REVISION_KEY) return;
    const [kind, id] = [key.slice(0, key.indexOf("/")), key.slice(key.indexOf("/") + 1)];
    const { version: _, ...entry } = value ? JSON.parse(String(value)) : { version: 1 };
    const entries = kind === "user" ? this.users : kind === "token" ? this.tokens : undefined;
    const narrows = !entries || entries.has(id) || (kind === "user" && this.users.size === 0);
    if (!entries) this.book.set(id, value ? entry : undefined);
    else if (value) entries.set(id, entry);
    else entries.delete(id);
    if (!narrows) return;
    this.version++;
    this.onChanged();
  }
}

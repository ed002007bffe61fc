/**
 * Users, tokens and rules, on every node. In the table the keys are `user/NAME`, `token/ID` and `rule/ID`, and the
 * values are JSON with a `version` of 1. The key `revision` changes with every edit of users or rules.
 */
import { BrokerError } from "../common/errors";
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
const TABLE_NAME = "access";
export const REVISION_KEY = "revision";

export const encodeEntry = (entry: StoredUser | StoredToken | Rule): Buffer =>
  Buffer.from(JSON.stringify({ version: 1, ...entry }));

/** The salt is new with each password, and no secret. */
export const passwordIdOf = ({ password }: StoredUser): string | undefined => password?.salt;

function decodeEntry(value: Buffer): StoredUser & StoredToken & Rule {
  let stored: StoredUser & StoredToken & Rule & { version: number };
  try {
    stored = JSON.parse(String(value));
  } catch {
    // The parser's own message would quote the entry, and so put a password's keys in the log.
    throw new BrokerError("DATA_DAMAGED", "The entry is no JSON");
  }
  const { version, ...entry } = stored;
  if (version === 1) return entry;
  throw new BrokerError("DATA_DAMAGED", `The entry has format ${version}, of a later release`);
}

export class AccessStore {
  /** Rises with every change but a further user or token, which alters no decision. */
  version = 0;
  readonly users = new Map<string, StoredUser>();
  readonly tokens = new Map<string, StoredToken>();
  readonly book = new RuleBook();
  readonly table: SharedTable;
  private oldestUser: StoredUser | undefined;
  private hasBeenCurrent = false;
  /** The last admin cannot be removed, so only a fault or a catch-up empties `users` again. */
  private hasHadUser = false;
  /** The table was there at the start, and has shown no entry. Its first write makes it, so they have been lost. */
  private lacksEntries: boolean;
  /** The keys that are neither a user's nor a token's, and whose entries cannot be read. */
  private readonly unreadable = new Set<string>();

  constructor(
    host: ConstructorParameters<typeof SharedTable>[0],
    private readonly logger: Logger,
    private readonly onChanged: () => void,
  ) {
    this.lacksEntries = host.topics.find(TABLE_NAME, "internal") !== undefined;
    this.table = new SharedTable(host, logger, {
      name: TABLE_NAME,
      apply: (key, value) => this.apply(key, value),
    });
  }

  /** Until then, an empty store does not mean that there are no users. */
  get isKnown(): boolean {
    if (this.hasBeenCurrent || !this.table.isCurrent) return this.hasBeenCurrent;
    this.hasBeenCurrent = true;
    if (this.lacksEntries)
      this.logger.error(
        {},
        "The table of users is empty, so nobody can log in. `braidmq reset-password` makes an admin",
      );
    return true;
  }

  /** Certain never to have had a user. Only this, and never an empty `users`, may open anything to a stranger. */
  get isUnclaimed(): boolean {
    return !this.hasHadUser && this.isKnown && !this.lacksEntries;
  }

  /** Lasting, the same on every node and never shown: the random id of the oldest user. */
  get secret(): string {
    const byAge = (a: StoredUser, b: StoredUser): number =>
      a.createdAt - b.createdAt || (a.id < b.id ? -1 : 1);
    if (!this.oldestUser)
      for (const user of this.users.values())
        if (!this.oldestUser || byAge(user, this.oldestUser) < 0) this.oldestUser = user;
    return this.oldestUser?.id ?? "";
  }

  /** One of them may be a `deny`. */
  get hasUnreadableRules(): boolean {
    return this.unreadable.size > 0;
  }

  /** An entry that cannot be read counts as deleted, and this then throws so that it is logged. */
  private apply(key: string, value: Buffer | null): void {
    this.lacksEntries = false;
    if (key === REVISION_KEY) return;
    const [kind, id] = [key.slice(0, key.indexOf("/")), key.slice(key.indexOf("/") + 1)];
    const entries = kind === "user" ? this.users : kind === "token" ? this.tokens : undefined;
    if (!entries || entries.has(id) || (kind === "user" && this.users.size === 0)) {
      this.version++;
      this.onChanged();
    }
    this.hasHadUser ||= kind === "user";
    if (kind === "user") this.oldestUser = undefined;
    const put = (entry?: ReturnType<typeof decodeEntry>): unknown =>
      !entries ? this.book.set(id, entry) : entry ? entries.set(id, entry) : entries.delete(id);
    this.unreadable.delete(key);
    try {
      put(value ? decodeEntry(value) : undefined);
    } catch (error) {
      put(undefined);
      if (!entries) this.unreadable.add(key);
      throw error;
    }
  }
}

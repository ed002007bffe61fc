/** Changes of users, tokens and rules. Each has reached every node's open connections when it resolves. */
import { randomBytes } from "node:crypto";
import { BrokerError, invalid } from "../common/errors";
import { Pacer } from "../common/pacer";
import { SerialByKey } from "../common/serial";
import type { Change } from "../topics/internal-table";
import { MAX_NAME_BYTES, MAX_PASSWORD_BYTES, MAX_RULES, MAX_TOKENS_PER_USER, MAX_USERS } from "./limits";
import { newTokenSecret, tokenDigestOf } from "./logins";
import { hashPassword, type StoredPassword } from "./passwords";
import { patternProblem } from "./patterns";
import {
  type AccessStore,
  encodeEntry,
  passwordIdOf,
  REVISION_KEY,
  ruleKey,
  type StoredToken,
  type StoredUser,
  tokenKey,
  userKey,
} from "./store";
import { DEFAULT_VHOST, type Role, type Rule, type Token, type UserLimits } from "./types";

export interface UserEdit {
  readonly name: string;
  /** A new user is a `client` unless this says otherwise. */
  readonly role?: Role | undefined;
  /** Null takes the password away. */
  readonly password?: string | StoredPassword | null | undefined;
  readonly limits?: UserLimits | undefined;
}

export type RuleRequest = Pick<Rule, "user" | "resource" | "pattern" | "actions"> &
  Partial<Pick<Rule, "effect" | "vhost">>;

const MAX_ATTEMPTS = 20;

const newId = (): string => randomBytes(9).toString("base64url");
export const userNotFound = (name: string): BrokerError =>
  new BrokerError("USER_NOT_FOUND", `There is no user ${JSON.stringify(name)}`);

export function checkUser({ name, password }: UserEdit): void {
  if (name === "" || name === "." || name === ".." || name !== name.trim())
    throw invalid('A user name cannot be empty, "." or "..", or start or end with a space');
  if (Buffer.byteLength(name) > MAX_NAME_BYTES)
    throw invalid(`A user name has at most ${MAX_NAME_BYTES} bytes`);
  if (/[\p{Cc}\p{Cs}:*]/u.test(name))
    throw invalid(`The user name ${JSON.stringify(name)} holds a colon, an asterisk or a control character`);
  if (typeof password !== "string") return;
  if (password === "" || password.includes("\0") || Buffer.byteLength(password) > MAX_PASSWORD_BYTES)
    throw invalid(`A password has 1 to ${MAX_PASSWORD_BYTES} bytes, and no NUL`);
}

export function checkRule({ user, resource, pattern, actions, vhost = DEFAULT_VHOST }: RuleRequest): void {
  if (user !== "*") checkUser({ name: user.replace(/\*$/, "") });
  if (actions.length === 0) throw invalid("A rule needs at least one action");
  for (const text of [pattern, vhost]) {
    const problem = patternProblem(text);
    if (problem) throw invalid(`The pattern ${JSON.stringify(text)} is not valid: ${problem}`);
  }
  if (vhost !== DEFAULT_VHOST && resource !== "topic" && resource !== "exchange")
    throw invalid("Only a rule for topics or exchanges takes a vhost");
}

function newRule(request: RuleRequest): Rule {
  checkRule(request);
  const { user, effect = "allow", resource, pattern, vhost = DEFAULT_VHOST } = request;
  const actions = [...new Set(request.actions)];
  return { id: newId(), user, effect, resource, pattern, actions, vhost, createdAt: Date.now() };
}

export class AccessEditor {
  private readonly turns = new SerialByKey<0>();

  constructor(private readonly store: AccessStore) {}

  /** All or none. Hash the passwords of a long list first. `only` refuses a user that exists, or one that does not. */
  async putUsers(edits: readonly UserEdit[], only?: "new" | "known"): Promise<void> {
    const { users } = this.store;
    const passwords: (StoredPassword | null | undefined)[] = [];
    for (const edit of edits) checkUser(edit);
    for (const { name, role = users.get(name)?.role ?? "client", password } of edits)
      passwords.push(typeof password === "string" ? await hashPassword(password, role) : password);
    await this.change(async () => {
      const pacer = new Pacer();
      const changed = new Map<string, StoredUser>();
      const changes: Change[] = [];
      for (const [at, { name, role, limits }] of edits.entries()) {
        const old = users.get(name);
        if (old && only === "new")
          throw new BrokerError("USER_EXISTS", `The user ${JSON.stringify(name)} already exists`);
        if (!old && only === "known") throw userNotFound(name);
        const user: StoredUser = {
          id: old?.id ?? newId(),
          name,
          role: role ?? old?.role ?? "client",
          createdAt: old?.createdAt ?? Date.now(),
          limits: limits ?? old?.limits ?? {},
          password: passwords[at] === null ? undefined : (passwords[at] ?? old?.password),
        };
        changed.set(name, user);
        changes.push([userKey(name), encodeEntry(user)]);
        if (pacer.due) await pacer.rest();
      }
      const added = [...changed.keys()].filter((name) => !users.has(name)).length;
      if (users.size + added > MAX_USERS) throw invalid(`There can be at most ${MAX_USERS} users`);
      this.checkKeepsAdmin(changed);
      return changes;
    });
  }

  /** Its tokens and the rules that name just it go too, so that a new user of that name inherits nothing. */
  deleteUser(name: string): Promise<void> {
    const { users, tokens, book } = this.store;
    return this.change(async () => {
      if (!users.has(name)) throw userNotFound(name);
      this.checkKeepsAdmin(new Map([[name, undefined]]));
      const ownKeys = (entries: Iterable<Rule | Token>, keyOf: (id: string) => string): string[] =>
        [...entries].filter(({ user }) => user === name).map(({ id }) => keyOf(id));
      const keys = [
        userKey(name),
        ...ownKeys(tokens.values(), tokenKey),
        ...ownKeys(book.rules.values(), ruleKey),
      ];
      return keys.map((key) => [key, null]);
    });
  }

  async addRules(requests: readonly RuleRequest[]): Promise<Rule[]> {
    const rules = requests.map(newRule);
    await this.change(async () => this.additionsOf(rules));
    return rules;
  }

  /** In one write. It adds none whose key a rule has by then, so several nodes may add the same at once. */
  replaceRules(
    requests: readonly RuleRequest[],
    removedIds: readonly string[],
    keyOf: (rule: RuleRequest) => string,
  ): Promise<void> {
    return this.change(async () => {
      const known = new Set(Array.from(this.store.book.rules.values(), keyOf));
      const rules = requests.filter((request) => !known.has(keyOf(request))).map(newRule);
      return [...this.additionsOf(rules), ...removedIds.map((id): Change => [ruleKey(id), null])];
    });
  }

  private additionsOf(rules: readonly Rule[]): Change[] {
    if (this.store.book.rules.size + rules.length > MAX_RULES)
      throw invalid(`There can be at most ${MAX_RULES} rules`);
    for (const { user } of rules)
      if (!user.endsWith("*") && !this.store.users.has(user)) throw userNotFound(user);
    return rules.map((rule) => [ruleKey(rule.id), encodeEntry(rule)]);
  }

  deleteRule(id: string): Promise<void> {
    return this.change(async () => {
      if (!this.store.book.rules.has(id))
        throw new BrokerError("RULE_NOT_FOUND", `There is no rule ${JSON.stringify(id)}`);
      return [[ruleKey(id), null]];
    });
  }

  /** The secret is not stored, so this is the only time that it shows. */
  async createToken(request: Omit<Token, "id" | "createdAt">): Promise<{ token: Token; secret: string }> {
    const { table, users, tokens } = this.store;
    await table.whenCurrent();
    const user = users.get(request.user);
    if (!user) throw userNotFound(request.user);
    const id = newId();
    const secret = newTokenSecret(id);
    const token = { ...request, id, createdAt: Date.now() };
    const isSession = token.kind === "session";
    const passwordId = isSession ? passwordIdOf(user) : undefined;
    const stored: StoredToken = { ...token, userId: user.id, digest: tokenDigestOf(secret), passwordId };

    const hasExpired = ({ expiresAt }: Token): boolean => expiresAt !== null && expiresAt < token.createdAt;
    const own = [...tokens.values()].filter((each) => each.user === user.name && each.kind === token.kind);
    const live = own.filter((each) => !hasExpired(each)).sort((a, b) => b.createdAt - a.createdAt);
    if (!isSession && live.length >= MAX_TOKENS_PER_USER)
      throw invalid(`A user has at most ${MAX_TOKENS_PER_USER} tokens`);
    const gone = [...own.filter(hasExpired), ...live.slice(MAX_TOKENS_PER_USER - 1)];
    await table.write([
      [tokenKey(id), encodeEntry(stored)],
      ...gone.map((each): Change => [tokenKey(each.id), null]),
    ]);
    return { token, secret };
  }

  async revokeToken(id: string): Promise<void> {
    const { table, tokens } = this.store;
    await table.whenCurrent();
    if (!tokens.has(id)) throw new BrokerError("TOKEN_NOT_FOUND", `There is no token ${JSON.stringify(id)}`);
    await table.write([[tokenKey(id), null]]);
  }

  /** Plans again if another change came between, so that two admins cannot remove each other. */
  private async change(plan: () => Promise<Change[]>): Promise<void> {
    const { table } = this.store;
    const attempt = async (): Promise<void> => {
      await table.whenCurrent();
      for (let count = 0; count < MAX_ATTEMPTS; count++) {
        const revision = table.get(REVISION_KEY) ?? null;
        const changes: Change[] = [...(await plan()), [REVISION_KEY, Buffer.from(newId())]];
        if (await table.write(changes, [[REVISION_KEY, revision]])) return;
      }
      throw new BrokerError("OPERATION_REFUSED", "Users or rules keep changing on other nodes. Try again");
    };
    return this.turns.run(0, attempt);
  }

  checkKeepsAdmin(changed: ReadonlyMap<string, StoredUser | undefined>): void {
    const { users } = this.store;
    const canLogIn = (user: StoredUser | undefined): boolean =>
      user?.role === "admin" && user.password !== undefined;
    const losesOne = users.size === 0 || [...changed.keys()].some((name) => canLogIn(users.get(name)));
    if (!losesOne || [...changed.values()].some(canLogIn)) return;
    for (const user of users.values()) if (canLogIn(user) && !changed.has(user.name)) return;
    throw new BrokerError(
      "OPERATION_REFUSED",
      users.size === 0
        ? "The first user must be an admin with a password, since every listener asks for a login from then on"
        : "At least one admin with a password must remain",
    );
  }
}

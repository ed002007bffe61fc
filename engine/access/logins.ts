import { createHash, createHmac, randomBytes } from "node:crypto";
import { BrokerError } from "../common/errors";
import type { Logger } from "../common/logger";
import { isSameSecret } from "../common/secrets";
import { type Authority, ClaimedIdentity } from "./identity";
import { MAX_NAME_BYTES, MAX_PASSWORD_BYTES } from "./limits";
import { decoyOf, isPassword, type Stretching } from "./passwords";
import { ScramConversation } from "./scram";
import { passwordIdOf, type StoredUser } from "./store";
import { type Attempt, Throttle } from "./throttle";
import type { Claim, Door, Identity, Logins, ScramExchange, ScramMechanism } from "./types";

/** Past this many waiting checks, a login would time out before its turn. */
const MAX_WAITING_CHECKS = 20_000;
const WARNING_PAUSE_MS = 1_000;

export const tokenDigestOf = (secret: string): string => createHash("sha256").update(secret).digest("base64");
const TOKEN = /^bmq_([\w-]{12})[\w-]{43}$/;
export const newTokenSecret = (id: string): string => `bmq_${id}${randomBytes(32).toString("base64url")}`;

export class LoginDesk implements Logins {
  /** Refused logins, since the start. */
  failures = 0;
  private readonly throttle: Throttle;
  /** Keys the digests of passwords that are kept in memory. It is never stored. */
  private readonly key = randomBytes(32);
  /** So that a client that comes back, or calls the API again, costs no slow hash. A changed user is another object. */
  private readonly verified = new WeakMap<StoredUser, string>();
  /** By user and guess: checks that are under way, which a fleet with one password shares. */
  private readonly checks = new Map<string, Promise<boolean>>();
  private warnedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly authority: Authority,
    private readonly logger: Logger,
    private readonly now: () => number,
  ) {
    this.throttle = new Throttle(now);
  }

  async withPassword(door: Door, name: string, password: Buffer): Promise<Identity> {
    const guess = createHmac("sha256", this.key).update(password).digest("base64");
    const attempt = attemptOf(door, name, guess);
    this.throttle.admit(attempt);
    const user = await this.find(name);
    const isRight = password.length <= MAX_PASSWORD_BYTES && (await this.check(user, attempt, password));
    return this.conclude(door, attempt, isRight ? user : undefined);
  }

  async withToken(door: Door, secret: string): Promise<Identity> {
    const { store } = this.authority;
    await this.whenCurrent();
    const token = store.tokens.get(TOKEN.exec(secret)?.[1] ?? "");
    if (token && isSameSecret(Buffer.from(tokenDigestOf(secret)), Buffer.from(token.digest))) {
      const { user, userId, passwordId, id: tokenId } = token;
      const identity = this.identityOf(door, { user, userId, passwordId, tokenId });
      if (identity.isValid) return identity;
    }
    throw this.refusal(door, "The token is unknown, revoked or expired");
  }

  async withCertificate(door: Door, name: string): Promise<Identity> {
    const user = await this.find(name);
    if (!user) throw this.refusal(door, `The certificate names no user: ${JSON.stringify(name)}`);
    return this.identityOf(door, { user: user.name, userId: user.id });
  }

  scram(door: Door, mechanism: ScramMechanism): ScramExchange {
    let open: { conversation: ScramConversation; user: StoredUser | undefined } | undefined;
    return {
      first: async (clientFirst) => {
        const conversation = new ScramConversation(mechanism, clientFirst);
        this.throttle.admit(attemptOf(door, conversation.user, undefined));
        const user = await this.find(conversation.user);
        open = { conversation, user };
        const decoy = this.decoyOf(conversation.user);
        const { salt, iterations } = user?.password?.kind === "scram" ? user.password : decoy;
        return conversation.challenge(salt, iterations);
      },
      final: async (clientFinal) => {
        if (!open) throw new BrokerError("UNAUTHENTICATED", "The SCRAM messages are out of order");
        const { conversation, user } = open;
        open = undefined;
        const keys = user?.password?.kind === "scram" ? user.password[mechanism] : undefined;
        const serverFinal = conversation.verify(clientFinal, keys) ?? "";
        const attempt = attemptOf(door, conversation.user, undefined);
        return { serverFinal, identity: await this.conclude(door, attempt, serverFinal ? user : undefined) };
      },
    };
  }

  /** A node that has lost touch goes on with the users that it knows, as its open connections do. */
  private async whenCurrent(): Promise<void> {
    const { store } = this.authority;
    if (!store.isKnown) await store.table.whenCurrent();
  }

  private async find(name: string): Promise<StoredUser | undefined> {
    await this.whenCurrent();
    return this.authority.store.users.get(name);
  }

  /** The same on every node and at every try, as a real user's is. */
  private decoyOf(name: string): Stretching {
    return decoyOf(this.authority.store.secret, name);
  }

  private async check(
    user: StoredUser | undefined,
    { user: name, guess }: Attempt,
    password: Buffer,
  ): Promise<boolean> {
    if (user && this.verified.get(user) === guess) return true;
    const key = `${guess} ${user?.password?.salt} ${name}`;
    let check = this.checks.get(key);
    if (!check) {
      if (this.checks.size >= MAX_WAITING_CHECKS)
        throw new BrokerError("TOO_MANY_ATTEMPTS", "Too many logins are waiting. Try again in a moment");
      check = isPassword(Buffer.from(password), user?.password, this.decoyOf(name)).finally(() =>
        this.checks.delete(key),
      );
      this.checks.set(key, check);
    }
    if (!(await check) || !user) return false;
    this.verified.set(user, guess as string);
    return true;
  }

  private async conclude(door: Door, attempt: Attempt, user: StoredUser | undefined): Promise<Identity> {
    this.throttle.admit(attempt);
    const identity =
      user && this.identityOf(door, { user: user.name, userId: user.id, passwordId: passwordIdOf(user) });
    if (identity?.isValid) {
      this.throttle.onSuccess(attempt);
      return identity;
    }
    const refusal = this.refusal(door, "The user name or password is wrong", attempt.user);
    await this.throttle.onFailure(attempt);
    throw refusal;
  }

  private identityOf({ protocol }: Door, claim: Omit<Claim, "protocol">): Identity {
    return new ClaimedIdentity(this.authority, { protocol, ...claim });
  }

  /** A name that is no user's is not logged, since it may be a password in the wrong field. */
  private refusal({ protocol, address }: Door, reason: string, name?: string): BrokerError {
    this.failures++;
    if (this.now() - this.warnedAt >= WARNING_PAUSE_MS) {
      this.warnedAt = this.now();
      const user = name !== undefined && this.authority.store.users.has(name) ? name : undefined;
      this.logger.warn({ protocol, address, user, reason, failures: this.failures }, "A login was refused");
    }
    return new BrokerError("UNAUTHENTICATED", reason);
  }
}

/** No user has a longer name, and the throttle keeps it. */
const attemptOf = ({ address }: Door, name: string, guess: string | undefined): Attempt => ({
  user: name.slice(0, MAX_NAME_BYTES + 1),
  address,
  guess,
});

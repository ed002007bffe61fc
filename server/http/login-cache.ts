/**
 * Spares a request the crossing to the engine for its login. It decides nothing: the engine checks the claim
 * again with each call.
 */
import { createHash } from "node:crypto";
import type { Claim } from "../../engine/access/types";
import { fromOutcome, type Outcome } from "../../engine/admin/calls";
import type { Credentials, LoginPolicy } from "../../engine/admin/gate/logins";

const MAX_ENTRIES = 10_000;
/** So that a token that has expired is noticed here too. */
const KEEP_MS = 10_000;

export interface LoginEngine {
  loginPolicy(): Promise<LoginPolicy>;
  logIn(credentials: Credentials, address: string): Promise<Outcome<Claim>>;
}

const digestOf = (secret: string | Uint8Array): string =>
  createHash("sha256").update(secret).digest("base64");

/** A user at an address has one entry, which a wrong guess removes. Or else guesses would get past the throttle. */
function entryOf(credentials: Credentials, address: string): [key: string, proof: string] {
  if (credentials.kind === "none") return ["", ""];
  if (credentials.kind === "certificate") return [`certificate ${credentials.user}`, ""];
  if (credentials.kind === "password")
    return [`${address} ${credentials.user}`, digestOf(credentials.password)];
  return [credentials.kind + digestOf(credentials.secret), ""];
}

export class LoginCache {
  private readonly claims = new Map<string, { proof: string; claim: Claim; time: number }>();
  private knownPolicy: LoginPolicy | undefined;

  constructor(private readonly engine: LoginEngine) {}

  async policy(): Promise<LoginPolicy> {
    const policy = this.knownPolicy ?? (await this.engine.loginPolicy());
    if (policy.isKnown) this.knownPolicy = policy;
    return policy;
  }

  /** Rejects as a login does. */
  async claimOf(credentials: Credentials, address: string): Promise<Claim> {
    const [key, proof] = entryOf(credentials, address);
    const known = this.claims.get(key);
    if (known?.proof === proof && performance.now() - known.time < KEEP_MS) return known.claim;
    this.claims.delete(key);
    const claim = fromOutcome(await this.engine.logIn(credentials, address));
    // While there are no users any credentials pass, and those have no bound on their size.
    if (claim.user === null && credentials.kind === "password") return claim;
    if (this.claims.size >= MAX_ENTRIES) this.claims.clear();
    this.claims.set(key, { proof, claim, time: performance.now() });
    return claim;
  }

  /** Users, tokens or rules have changed. */
  forget(): void {
    this.claims.clear();
    this.knownPolicy = undefined;
  }
}

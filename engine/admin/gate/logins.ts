/** What the HTTP listener asks of `Access`, from the other thread. Plain data. */
import type { Access } from "../../access";
import type { Claim } from "../../access/types";
import { BrokerError } from "../../common/errors";

export type Credentials =
  | { readonly kind: "none" }
  | {
      readonly kind: "password";
      readonly user: string;
      readonly password: Uint8Array;
      readonly isConsole?: true;
    }
  | { readonly kind: "certificate"; readonly user: string }
  | { readonly kind: "token" | "cookie"; readonly secret: string };

/** Which of the protocols on the HTTP port need a login. Neither counts as needing one until the node knows. */
export interface LoginPolicy {
  readonly http: boolean;
  readonly mqtt: boolean;
  readonly isKnown: boolean;
}

export const UNKNOWN_POLICY: LoginPolicy = { http: false, mqtt: false, isKnown: false };

export const needsLogin = (): BrokerError =>
  new BrokerError("UNAUTHENTICATED", "This needs a login: a user name and password, or a token");

export function loginPolicyOf(access: Access): LoginPolicy {
  if (!access.store.isKnown) return UNKNOWN_POLICY;
  return { http: !access.admitsAnonymous("http"), mqtt: !access.admitsAnonymous("mqtt"), isKnown: true };
}

export async function logIn(access: Access, credentials: Credentials, address: string): Promise<Claim> {
  const door = { protocol: "http", address } as const;
  if (credentials.kind !== "none" || !access.admitsAnonymous("http")) await access.whenKnown();
  const anonymous = access.anonymous("http")?.claim;
  if (anonymous && (credentials.kind === "none" || access.store.users.size === 0)) return anonymous;
  if (credentials.kind === "none") throw needsLogin();
  if (credentials.kind === "password") {
    const { user, password, isConsole } = credentials;
    try {
      return (await access.logins.withPassword(door, user, Buffer.from(password))).claim;
    } catch (error) {
      // A name that is no user's may be a password in the wrong field.
      const target = access.store.users.has(user) ? user : null;
      if (isConsole) void access.audit.note({ address, interface: "console" }, "logIn", target, { error });
      throw error;
    }
  }
  if (credentials.kind === "certificate")
    return (await access.logins.withCertificate(door, credentials.user)).claim;
  try {
    return (await access.logins.withToken(door, credentials.secret)).claim;
  } catch (error) {
    // A browser sends its cookie unasked, so one that has ended must not shut an open listener.
    if (anonymous && credentials.kind === "cookie") return anonymous;
    throw error;
  }
}

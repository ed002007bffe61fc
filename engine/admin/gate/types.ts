import type { Capability, Claim, Identity, Role } from "../../access/types";
import type { Outcome } from "../calls";
import type { Admin } from "../types";

/** Who makes an admin call. Plain data. */
export interface Caller {
  readonly claim: Claim;
  /** `console` is a call that one of the console's own pages makes. */
  readonly interface: "console" | "trpc" | "rest";
  /** The client's IP address. */
  readonly address: string;
}

export type RequestOf<Method extends keyof Admin> = Parameters<Admin[Method]>[0];

/** A part of `Admin` as the engine implements it: each method is also told who asks. */
export type Served<Part> = {
  [Method in keyof Part]: Part[Method] extends (request: infer Request) => infer Result
    ? (request: Request, identity: Identity, caller: Caller) => Result
    : never;
};

export interface Requirement<Request = never> {
  readonly capability: Capability;
  /** The rules that it needs, or how they narrow its answer, in words for the API reference. */
  readonly rules?: string;
  /** Throws FORBIDDEN. A method that must look a name up first checks that one itself. */
  readonly check?: (identity: Identity, request: Request) => void;
  /** It is an admin change. Publishing messages is none. */
  readonly changes?: true;
}

/** An admin change, or a dry run of one. */
export interface Attempt {
  readonly caller: Caller;
  readonly method: keyof Admin;
  /** As it came, with any secret in it. */
  readonly request: unknown;
}

/** Each step of a call waits for it. */
export interface Auditor {
  /** The caller has the rights, and nothing has changed yet. */
  before(attempt: Attempt): Promise<string | undefined>;
  /** Also after a refusal. `intent` is what `before` gave. */
  after(attempt: Attempt, outcome: Outcome<unknown>, intent: string | undefined): Promise<void>;
}

export const CAPABILITIES = [
  "read",
  "write",
  "view",
  "operate",
  "administer",
] as const satisfies Capability[];

export interface Account {
  /** Null where no login is needed and none was given. */
  user: string | null;
  role: Role | null;
  capabilities: Capability[];
  /** Of the token or session in use. */
  expiresAt: number | null;
  hasUsers: boolean;
}

export interface OwnAccountAdmin {
  getAccount(): Promise<Account>;
  /** Makes the token for a console's cookie. */
  startSession(): Promise<{ secret: string; expiresAt: number }>;
  endSession(): Promise<void>;
  changeOwnPassword(request: { current: string; password: string }): Promise<{ user: string }>;
}

import type { Capability, Claim, Identity } from "../../access/types";
import type { Outcome } from "../calls";
import type { Admin } from "../types";

/** Who makes an admin call. Plain data. */
export interface Caller {
  readonly claim: Claim;
  /** `console` is a call that a login's cookie or the console's own page makes. */
  readonly interface: "console" | "trpc" | "rest";
  /** The client's IP address. */
  readonly address: string;
}

export type RequestOf<Method extends keyof Admin> = Parameters<Admin[Method]>[0];

/** A part of `Admin` as the engine implements it: each method is also told who asks. */
export type Served<Part> = {
  [Method in keyof Part]: Part[Method] extends (request: infer Request) => infer Result
    ? (request: Request, identity: Identity) => Result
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

/** An admin change that was made, refused or tried as a dry run. */
export interface Attempt {
  readonly caller: Caller;
  readonly method: keyof Admin;
  /** As it came, with any secret in it. */
  readonly request: unknown;
  readonly outcome: Outcome<unknown>;
}

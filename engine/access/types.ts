/** Who may connect, and what they may do. One store and one decision serve every protocol and the API. */
import type { Protocol } from "../topics/types";

/** What a user may do in the console and the API. Rules say to which topics; an `admin` needs none. */
export const ROLES = ["client", "viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

/** `view` is the console's pages and figures, and `operate` changes topics, queues, groups and the cluster. */
export type Capability = "read" | "write" | "view" | "operate" | "administer";

export const ACTIONS = ["read", "write", "manage"] as const;
export type Action = (typeof ACTIONS)[number];

/** A queue is a topic, and an MQTT client's topics go by their MQTT names, captured or not. */
export const RESOURCES = ["topic", "group", "transaction", "exchange", "vhost"] as const;
export type Resource = (typeof RESOURCES)[number];

export const DEFAULT_VHOST = "/";

export interface Rule {
  readonly id: string;
  /** A name, or the start of names followed by `*`. */
  readonly user: string;
  /** A `deny` beats every `allow`. */
  readonly effect: "allow" | "deny";
  readonly resource: Resource;
  /** `patterns.ts` has the syntax. */
  readonly pattern: string;
  readonly actions: readonly Action[];
  /** For topics and exchanges: a pattern of the virtual hosts that it covers. Kafka, MQTT and HTTP are in `/`. */
  readonly vhost: string;
  readonly createdAt: number;
}

/** On each node, over all of a user's connections. Absent is unlimited. */
export interface UserLimits {
  readonly connections?: number | undefined;
  readonly messagesPerSecond?: number | undefined;
  readonly bytesPerSecond?: number | undefined;
}

export interface User {
  readonly name: string;
  readonly role: Role;
  readonly createdAt: number;
  readonly limits: UserLimits;
}

export interface Token {
  readonly id: string;
  readonly user: string;
  /** A `session` is a login to the console. */
  readonly kind: "api" | "session";
  readonly label: string;
  readonly createdAt: number;
  readonly expiresAt: number | null;
}

export interface Permission {
  /** `describe` is to know that it exists, and its figures. Any other action implies it. */
  readonly action: Action | "describe";
  readonly resource: Resource;
  readonly name: string;
  readonly vhost?: string | undefined;
}

export interface Decision {
  readonly allowed: boolean;
  /** The one that decided, if any did. */
  readonly rule: Rule | undefined;
  /** A sentence. For a refusal it names the missing permission. */
  readonly reason: string;
}

/** An identity as plain data, for another thread or node, or to be stored with a will or a queue. */
export interface Claim {
  readonly protocol: Protocol;
  /** Null for a client that did not have to log in. */
  readonly user: string | null;
  /** Tells the user from an earlier one of that name. */
  readonly userId?: string | undefined;
  /** Names the password that it logged in with, so that a new one ends it. */
  readonly passwordId?: string | undefined;
  readonly tokenId?: string | undefined;
  readonly clientId?: string | undefined;
}

/** Every answer follows the present users and rules. Cache one only until `Access.version` changes. */
export interface Identity {
  readonly claim: Claim;
  /** Absent for a client that did not have to log in, which may do anything but manage users once there are some. */
  readonly user: User | undefined;
  /** False once its user, password or token has gone, or its listener asks for a login. It is then allowed nothing. */
  readonly isValid: boolean;
  /** No rule applies to it. */
  readonly isUnrestricted: boolean;

  /** Allocates next to nothing, and takes about the same time whatever the number of rules. */
  allows(action: Permission["action"], resource: Resource, name: string, vhost?: string): boolean;
  /** Throws FORBIDDEN, with the decision's reason. */
  require(action: Permission["action"], resource: Resource, name: string, vhost?: string): void;
  decide(permission: Permission): Decision;
  /** Whether it is allowed `some` or `all` of the topics that an MQTT filter matches. `some` may be too generous. */
  allowsFilter(action: Action, filter: string, extent: "some" | "all"): boolean;
  /** Every name that it is allowed starts with one of these. */
  allowedStarts(action: Permission["action"], resource: Resource): string[];

  can(capability: Capability): boolean;
  /** Throws FORBIDDEN, naming the role that is needed. */
  requireCapability(capability: Capability): void;
  /** For an MQTT connection, the only kind whose client id fills `{clientId}`. */
  withClientId(clientId: string): Identity;
}

/** Where a login comes from. */
export interface Door {
  readonly protocol: Protocol;
  /** The client's IP address. */
  readonly address: string;
}

export const SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"] as const;
export type ScramMechanism = (typeof SCRAM_MECHANISMS)[number];

/** The server's side of RFC 5802. Both steps fail as a login does. */
export interface ScramExchange {
  first(clientFirst: string): Promise<string>;
  final(clientFinal: string): Promise<{ serverFinal: string; identity: Identity }>;
}

/**
 * A login rejects with UNAUTHENTICATED, in the same words whether or not the user exists; with TOO_MANY_ATTEMPTS;
 * or with LEADER_NOT_READY if this node cannot tell now.
 */
export interface Logins {
  withPassword(door: Door, user: string, password: Buffer): Promise<Identity>;
  withToken(door: Door, secret: string): Promise<Identity>;
  /** For the name in a client certificate that has been verified. */
  withCertificate(door: Door, user: string): Promise<Identity>;
  scram(door: Door, mechanism: ScramMechanism): ScramExchange;
}

export interface AccessOptions {
  /** Listeners that take no login even when there are users. */
  readonly anonymous: readonly Protocol[];
  /** Listeners that are bound beyond loopback. Unless `anonymous` names them, they admit nobody while there is no user. */
  readonly exposed: readonly Protocol[];
}

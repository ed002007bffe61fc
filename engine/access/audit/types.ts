/** `environment` is BRAIDMQ_ADMIN_PASSWORD or `--apply`, and `command` a request that was left in the data folder. */
export const INTERFACES = [
  "console",
  "trpc",
  "rest",
  "kafka",
  "mqtt",
  "amqp",
  "environment",
  "command",
] as const;

/**
 * `refused` is for want of a login or a permission, and `failed` for any other reason. An `unknown` change is
 * under way, or its node stopped in the middle of it.
 */
export const OUTCOMES = ["done", "refused", "failed", "unknown"] as const;

type Scalar = string | number | boolean | null;
export type Details = Record<string, Scalar>;

export interface Actor {
  /** Null if nobody was logged in. */
  readonly user: string | null;
  /** Of the API token or console session in use. */
  readonly tokenId: string | null;
  readonly interface: (typeof INTERFACES)[number] | null;
  readonly address: string | null;
}

export interface AuditEvent extends Actor {
  readonly time: number;
  readonly node: number;
  readonly action: string;
  readonly target: string | null;
  readonly details: Details;
  readonly outcome: (typeof OUTCOMES)[number];
  /** Why it was not done. */
  readonly reason: string | null;
}

/** An intent is stored before its change, and is listed until a later record `ends` it. That may hold no event. */
export type AuditRecord = (AuditEvent | Pick<AuditEvent, "time">) & {
  readonly intent?: string | undefined;
  readonly ends?: string | undefined;
};

export interface AuditEntry extends AuditEvent {
  /** Rises with each entry. */
  readonly id: number;
}

export interface AuditQuery {
  readonly limit: number;
  /** Only entries with a lower id. */
  readonly before?: number | undefined;
  readonly user?: string | undefined;
  readonly action?: string | undefined;
  readonly target?: string | undefined;
  readonly outcome?: AuditEvent["outcome"] | undefined;
  readonly interface?: NonNullable<Actor["interface"]> | undefined;
  /** Part of the user, action, target, address or details, in any letter case. */
  readonly search?: string | undefined;
  readonly from?: number | undefined;
  readonly to?: number | undefined;
}

export interface AuditPage {
  readonly items: AuditEntry[];
  /** Where to go on, if there may be more. */
  readonly before: number | null;
}

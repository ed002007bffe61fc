/** What a cluster is set up with, as one document. A field at its default may be left out. Plain data. */
import type { RuleRequest } from "../../access/editor";
import type { UserFields } from "../accounts/types";
import type { BindingFields, Definitions, Loss, TopicFields, TopicSchema, VhostFields } from "../types";

type Sparse<Fields, Needed extends keyof Fields> = Pick<Fields, Needed> & Partial<Fields>;

/** What can be set of a queue's own topic without making it an ordinary one. */
export const QUEUE_TOPIC_FIELDS = [
  "storage",
  "replicas",
  "minInSyncReplicas",
  "flush",
  "segmentBytes",
  "segmentMs",
  "maxMessageBytes",
] as const;

export type TopicEntry = TopicFields & { name: string; schema?: TopicSchema | null };
export type VhostEntry = Sparse<VhostFields, "name">;
export type ExchangeEntry = Sparse<Definitions["exchanges"][number], "name" | "type">;
export type QueueEntry = Sparse<Definitions["queues"][number], "name"> & {
  topic?: Pick<TopicFields, (typeof QUEUE_TOPIC_FIELDS)[number]>;
};
export type BindingEntry = Sparse<BindingFields, "source" | "destination">;
/** No dump has a `password`. */
export type UserEntry = UserFields & { password?: string };
export type RuleEntry = Sparse<RuleRequest, "user" | "pattern" | "actions">;

export interface Setup {
  version?: 1;
  topics?: TopicEntry[];
  vhosts?: VhostEntry[];
  exchanges?: ExchangeEntry[];
  queues?: QueueEntry[];
  bindings?: BindingEntry[];
  users?: UserEntry[];
  rules?: RuleEntry[];
}

export const SETUP_KINDS = ["topic", "vhost", "exchange", "queue", "binding", "user", "rule"] as const;
export type SetupKind = (typeof SETUP_KINDS)[number];

export interface ApplyRequest extends Setup {
  dryRun?: boolean;
  /** In each list that is given, delete what it lacks, and give a field that is left out its default. */
  prune?: boolean;
  allowDataLoss?: boolean;
}

/** Values are as JSON. Those of a password are null. */
export interface FieldChange {
  name: string;
  from: string | null;
  to: string | null;
}

export interface SetupChange {
  action: "create" | "update" | "delete";
  kind: SetupKind;
  name: string;
  /** Null unless it is in another virtual host than `/`. */
  vhost: string | null;
  fields: FieldChange[];
  removes: Loss;
  /** It removes messages, or may: `removes` cannot count what compaction takes, or a silent node holds. */
  losesData: boolean;
  warnings: string[];
}

export interface ApplyReport {
  dryRun: boolean;
  changes: SetupChange[];
  /** How many entries were in place already. */
  unchanged: number;
  removes: Loss;
  warnings: string[];
}

export interface SetupAdmin {
  dumpSetup(): Promise<Setup>;
  applySetup(request: ApplyRequest): Promise<ApplyReport>;
}

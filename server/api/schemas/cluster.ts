import { z } from "zod";
import {
  type ClusterView,
  type ForcedElection,
  GROUP_HEALTHS,
  type GroupView,
  type HistoryRow,
  JOB_KINDS,
  type Job,
  type Operation,
} from "../../../engine/admin/cluster/types";
import { REPLICA_STATES } from "../../../engine/admin/types";
import { replayProgress } from "./messages";

const nodeIds = z.array(z.number());
const sentences = z.array(z.string());

const node = z
  .object({
    id: z.number(),
    alive: z.boolean(),
    status: z.enum(["active", "draining", "leaving"]),
    stopping: z.boolean().describe("It is handing its leaderships over, and about to stop"),
    addresses: z.record(z.string(), z.string()).describe("`host:port` by listener. Empty while it is down"),
    leaders: z.number().describe("How many replica groups it leads"),
    replicas: z.number().describe("How many it holds or is copying"),
    outOfSync: z.number().describe("How many of those are not in sync"),
  })
  .meta({ id: "Node" });

export const cluster = z
  .object({
    clusterId: z.string(),
    nodeId: z.number().describe("The node that answered"),
    controller: z.number().nullable(),
    etcd: z
      .object({ reachable: z.boolean(), endpoints: z.array(z.string()), prefix: z.string() })
      .nullable()
      .describe("As the node that answered sees it. Null on a single node"),
    nodes: z.array(node),
    groups: z
      .object({
        total: z.number(),
        offline: z.number(),
        underMinIsr: z.number(),
        underReplicated: z.number().describe("With those under their minimum ISR, and without the offline"),
        moving: z.number(),
      })
      .describe("Replica groups, without the shared ones that hold nothing"),
  })
  .meta({ id: "Cluster" }) satisfies z.ZodType<ClusterView>;

const groupContents = z.object({
  id: z.number(),
  kind: z.enum(["partition", "shared", "catalog"]),
  partitionCount: z.number(),
  partitions: z
    .array(z.object({ topic: z.string(), partition: z.number(), internal: z.boolean() }))
    .describe("The first few. With `topic`, that topic's"),
});

export const replicaGroup = groupContents
  .extend({
    health: z.enum(GROUP_HEALTHS),
    leader: z.number().describe("-1 while there is none"),
    leaderEpoch: z.number(),
    replicas: nodeIds.describe("The first is the preferred leader"),
    target: nodeIds.nullable().describe("While replicas move: what `replicas` becomes"),
    isr: nodeIds,
    minIsr: z.number().describe("The highest of its topics'"),
    bytes: z.number().nullable().describe("The leader's copy. Given only while the group moves"),
    members: z.array(
      z.object({
        node: z.number(),
        state: z.enum(REPLICA_STATES),
        move: z.enum(["joining", "leaving"]).nullable(),
        lagBytes: z.number().nullable().describe("An estimate. Null where the leader did not say"),
        lagMs: z.number().nullable(),
      }),
    ),
  })
  .meta({ id: "ReplicaGroup" }) satisfies z.ZodType<GroupView>;

export const historyRow = z
  .object({
    time: z.number(),
    kind: z.enum(["created", "election", "offline", "shrink", "expand", "move"]),
    cause: z.string(),
    groupCount: z.number().describe("In how many replica groups it happened at about this time"),
    groups: z.array(groupContents).describe("The first few"),
    leaders: nodeIds.describe("Those that the groups had afterwards"),
    isr: nodeIds.nullable().describe("Afterwards. Null unless it was the same in all"),
  })
  .meta({ id: "ClusterEvent" }) satisfies z.ZodType<HistoryRow>;

export const operation = z
  .object({
    jobId: z.string().nullable().describe("Follow it at `/jobs/{id}`. Null in a dry run"),
    dryRun: z.boolean(),
    groups: z.number().describe("How many replica groups change"),
    bytes: z.number().describe("An estimate of what is copied"),
    warnings: sentences,
  })
  .meta({ id: "Operation" }) satisfies z.ZodType<Operation>;

export const job = z
  .object({
    id: z.string(),
    kind: z.enum(JOB_KINDS),
    state: z.enum(["running", "done", "cancelled", "failed"]),
    groupsLeft: z.number(),
    bytesLeft: z.number().describe("An estimate"),
    blockers: sentences.describe("What keeps it from ending by itself, or made it fail"),
    messages: z
      .object({ total: z.number(), moved: z.number(), skipped: z.number() })
      .optional()
      .describe("Of a redrive"),
    replay: replayProgress.optional(),
    passwords: z
      .object({ total: z.number(), hashed: z.number() })
      .optional()
      .describe("Of an import of users"),
  })
  .meta({ id: "Job" }) satisfies z.ZodType<Job>;

export const forcedElection = z.object({
  dryRun: z.boolean(),
  leader: z.number(),
  candidates: z
    .array(z.object({ node: z.number(), bytes: z.number() }))
    .describe("The live nodes that could lead, with the size of their copy, the fullest first"),
  warnings: sentences,
}) satisfies z.ZodType<ForcedElection>;

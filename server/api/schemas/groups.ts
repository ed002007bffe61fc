import { z } from "zod";
import { CONSUMER_GROUP_STATES, RESET_TARGETS } from "../../../engine/admin/consumers/types";
import { count, dryRun, time, topicName } from "./common";

export const groupRef = z.strictObject({ id: z.string().describe("The group's id, URL-encoded in a path") });
export const groupState = z.enum(CONSUMER_GROUP_STATES);

const lag = {
  lag: z
    .number()
    .nullable()
    .describe("Offsets from the committed one to the end. Null with no offset or no leader"),
  secondsBehind: z
    .number()
    .nullable()
    .describe("How long the oldest uncommitted message has been in the broker"),
};

export const pace = {
  producedPerSecond: z.number().nullable().describe("What has arrived for it, over the last minute"),
  consumedPerSecond: z.number().nullable().describe("Over the last minute"),
  secondsToCatchUp: z
    .number()
    .nullable()
    .describe("At the last minute's pace. Null while the lag is not shrinking"),
};

export const groupSummary = z.object({
  id: z.string(),
  state: groupState,
  protocol: z.enum(["classic", "consumer"]).describe("The members' `group.protocol`"),
  protocolType: z
    .string()
    .describe("`consumer`, `connect` and so on. Empty for a group that only keeps offsets"),
  coordinator: count.describe("A node's id"),
  memberCount: count,
  topics: z.array(z.string()),
  ...lag,
  unavailablePartitions: count.describe("Whose leader did not answer, and that the lag leaves out"),
  ...pace,
  recentLag: z.array(z.number()).describe("The whole group's lag over the last five minutes, oldest first"),
});

const member = z.object({
  memberId: z.string(),
  instanceId: z.string().nullable().describe("A static member's `group.instance.id`"),
  clientId: z.string(),
  clientHost: z.string(),
  assignment: z.array(z.object({ topic: z.string(), partitions: z.array(z.number()).readonly() })).readonly(),
});

const partitionLag = z.object({
  topic: z.string(),
  partition: count,
  offset: count.nullable().describe("Committed: the next that the group will read"),
  committedAt: time.nullable(),
  startOffset: count.nullable(),
  endOffset: count.nullable(),
  ...lag,
  memberId: z.string().nullable(),
});

export const group = groupSummary.extend({
  assignor: z.string().nullable(),
  generation: count,
  members: z.array(member),
  partitions: z.array(partitionLag),
});

export const lagPoint = z.object({
  time,
  lag: z.number().describe("The highest in the point's step"),
  producedPerSecond: z.number().nullable(),
  consumedPerSecond: z.number().nullable(),
});

export const resetRequest = groupRef.extend({
  to: z.enum(RESET_TARGETS),
  time: time.optional().describe("With `time`: the first message whose timestamp is no earlier"),
  shift: z.int().optional().describe("With `shift`: how many offsets to move. Negative goes back"),
  offset: count.optional().describe("With `exact`"),
  topic: topicName.optional().describe("Every topic that the group has offsets in, unless given"),
  partitions: z.array(count).min(1).max(10_000).optional().describe("Of `topic`. All of them, unless given"),
  dryRun,
});

export const resetOutcome = z.object({
  id: z.string(),
  dryRun: z.boolean(),
  warnings: z.array(z.string()),
  partitions: z.array(
    z.object({ topic: z.string(), partition: count, from: count.nullable(), to: count, lag: count }),
  ),
  skipped: z.number().describe("Offsets that the group will not read"),
  replayed: z.number().describe("Offsets that the group will read again"),
});

/** Moves a group's offsets. It runs on the group's coordinator. */
import { BrokerError, invalid } from "../../common/errors";
import { byText } from "../../common/lists";
import { keyOf } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { Group } from "../../protocols/kafka/groups/group";
import { moveBy, NO_GAPS } from "../../topics/gaps";
import type { Topic, Topics } from "../../topics/types";
import { requirePartition, requireTopic } from "../messages/require";
import { thoseThatApply } from "../words";
import { lagOf, type OffsetRange, type PartitionProbes } from "./partition-probes";
import type { OffsetMove, ResetOutcome, ResetRequest } from "./types";

const VALUE_FIELDS = { time: "time", shift: "shift", exact: "offset" } as const;

interface Place {
  readonly topic: Topic;
  readonly index: number;
}

export interface Target extends Place, OffsetRange {
  /** For a reset to a time. */
  readonly offsetAtTime: number | undefined;
}

const partitionsText = (count: number): string => `${count} partition${count === 1 ? "" : "s"}`;

export const activeMembersText = ({ membership: { members } }: Group): string =>
  `The group has ${members.size} active member${members.size === 1 ? "" : "s"}`;

export function checkReset(request: ResetRequest): void {
  for (const [to, field] of Object.entries(VALUE_FIELDS)) {
    if (request.to === to && request[field] === undefined)
      throw invalid(`${field}: required when "to" is "${to}"`);
    if (request.to !== to && request[field] !== undefined)
      throw invalid(`${field}: only when "to" is "${to}"`);
  }
  if (request.partitions && request.topic === undefined) throw invalid("topic: required with partitions");
}

export function placesOf(group: Group, request: ResetRequest, topics: Topics): Place[] {
  const chosen =
    request.topic === undefined
      ? [...group.offsets.byTopic.keys()].flatMap((id) => topics.findById(id) ?? [])
      : [requireTopic(topics, request.topic)];
  if (chosen.length === 0) throw invalid("topic: required, since the group has no offsets");
  return chosen
    .sort((a, b) => byText(a.name, b.name))
    .flatMap((topic) => {
      const indexes = [...new Set(request.partitions ?? Array(topic.partitionCount).keys())].sort(
        (a, b) => a - b,
      );
      return indexes.map((index) => ({ topic, index: requirePartition(topics, topic, index).index }));
    });
}

/** Rejects unless every leader answers, since a reset of some partitions would pass for one of all. */
export async function targetsOf(
  places: readonly Place[],
  time: number | undefined,
  probes: PartitionProbes,
): Promise<Target[]> {
  const keys = places.map(({ topic, index }) => keyOf(topic.id, index));
  const found = time === undefined ? [] : await probes.offsetsAt.ask(keys.map((key) => [key, time]));
  const ranges = await probes.rangesOf(keys);
  return places.map(({ topic, index }, at) => {
    const range = ranges.get(keyOf(topic.id, index));
    if (range && (time === undefined || found[at] !== undefined))
      return { topic, index, ...range, offsetAtTime: found[at] };
    const name = `Partition ${index} of ${JSON.stringify(topic.name)}`;
    throw new BrokerError("LEADER_NOT_READY", `${name} has no leader that answers, so nothing was reset`);
  });
}

function wantedOffset(request: ResetRequest, target: Target, from: number | null): number | undefined {
  switch (request.to) {
    case "earliest":
      return target.startOffset;
    case "latest":
      return target.endOffset;
    case "time":
      return target.offsetAtTime;
    case "shift":
      return from === null ? undefined : moveBy(target.gaps ?? NO_GAPS, from, request.shift ?? 0);
    case "exact":
      return request.offset;
  }
}

export function applyReset(group: Group, request: ResetRequest, targets: readonly Target[]): ResetOutcome {
  const { id, dryRun = false } = request;
  const busy = `${activeMembersText(group)}. Stop its consumers first, or they would commit over the new offsets.`;
  if (group.hasMembers && !dryRun) throw new BrokerError("OPERATION_REFUSED", busy);

  const committed = { leaderEpoch: -1, metadata: "", committedAt: Date.now(), expiresAt: 0 };
  const partitions: OffsetMove[] = [];
  const counts = { skipped: 0, replayed: 0 };
  let outOfRange = 0;
  for (const target of targets) {
    const { topic, index, startOffset, endOffset } = target;
    const offset = group.offsets.get(topic.id, index)?.offset ?? -1;
    const from = offset < 0 ? null : offset;
    const wanted = wantedOffset(request, target, from);
    if (wanted === undefined) continue;
    const to = Math.min(endOffset, Math.max(startOffset, wanted));
    const lag = lagOf(to, target);
    const gain = from === null ? 0 : lagOf(from, target) - lag;
    counts[gain > 0 ? "skipped" : "replayed"] += Math.abs(gain);
    if (to !== wanted) outOfRange++;
    partitions.push({ topic: topic.name, partition: index, from, to, lag });
    if (!dryRun) group.offsets.set(topic.id, index, { ...committed, offset: to });
  }
  const unmoved = targets.length - partitions.length;
  const warnings = thoseThatApply([
    group.hasMembers && busy,
    outOfRange > 0 &&
      `In ${partitionsText(outOfRange)} the offset is not stored, so the nearest one is taken.`,
    unmoved > 0 && `The group has no offset to shift in ${partitionsText(unmoved)}.`,
  ]);
  return { id, dryRun, warnings, partitions, ...counts };
}

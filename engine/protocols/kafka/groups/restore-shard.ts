import { addToGroup } from "../../../common/groups";
import { Pacer } from "../../../common/pacer";
import type { ShardWriter } from "../../../topics/internal-table";
import type { Topics } from "../../../topics/types";
import type { StoredConsumerMember } from "./consumer/member";
import type { TopicPatterns } from "./consumer/topic-patterns";
import type { StoredGroup } from "./group";
import { GroupShard } from "./group-shard";
import { decodeEntry, type Entry } from "./stored";

/** Every member gets a whole session from now, in which to find its new coordinator. */
export async function restoreShard(
  stored: ReadonlyMap<string, Buffer>,
  writer: ShardWriter,
  topics: Topics,
  source: TopicPatterns,
): Promise<GroupShard> {
  const pacer = new Pacer();
  const byGroup = new Map<string, Entry[]>();
  const patterns = new Set<string>();
  let namesUnknownTopic = false;
  for (const [key, value] of stored) {
    const entry = decodeEntry(key, value);
    addToGroup(byGroup, entry.groupId, entry);
    const member: Partial<StoredConsumerMember> = entry.kind === "member" ? (entry.fields as object) : {};
    if (member.topicPattern) patterns.add(member.topicPattern);
    const topicIds = (member.target ?? []).map(([id]) => id);
    if (entry.kind === "offset") topicIds.push(entry.topicId);
    if (entry.kind === "pending") topicIds.push(entry.pending.topicId);
    namesUnknownTopic ||= topicIds.some((id) => !topics.findById(id));
    if (pacer.due) await pacer.rest();
  }
  // From here on an unknown topic counts as deleted, and its offsets go. It must not be one that is only new.
  if (namesUnknownTopic) await topics.catchUp();
  for (const pattern of patterns) await source.learn(pattern);

  const shard = new GroupShard(writer, source);
  for (const [groupId, entries] of byGroup) {
    shard.change(groupId, (group, now) => {
      const members = new Map<string, unknown>();
      let fields: StoredGroup | undefined;
      for (const entry of entries) {
        if (entry.kind === "offset") group.offsets.restore(entry.topicId, entry.index, entry.committed);
        else if (entry.kind === "pending") group.offsets.restorePending(entry.pending);
        else if (entry.kind === "member") members.set(entry.memberId, entry.fields);
        else fields = entry.fields as StoredGroup;
      }
      if (fields) group.restore(fields, members, now);
    });
    if (pacer.due) await pacer.rest();
  }
  return shard;
}

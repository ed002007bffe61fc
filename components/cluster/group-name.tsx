import Link from "next/link";
import type { ReactNode } from "react";
import type { GroupContents } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { countOf } from "../format/units";
import { Tag } from "../ui/labels";

export const listNodes = (ids: readonly number[]): string =>
  `node${ids.length === 1 ? "" : "s"} ${ids.join(", ")}`;

/** On a topic's page, `topic` is its name, and a group goes by that topic's partitions in it. */
export function groupName({ id, kind, partitions, partitionCount }: GroupContents, topic?: string): string {
  const [first] = partitions;
  if (kind === "catalog") return "Topic catalog";
  if (topic !== undefined)
    return `Partition${partitions.length > 1 ? "s" : ""} ${partitions.map(({ partition }) => partition).join(", ")}${partitions.length > 4 ? "…" : ""}`;
  if (!first) return `Group ${id}`;
  const more = partitionCount > 1 ? ` and ${countOf(partitionCount - 1, "other")}` : "";
  return `${first.topic} / ${first.partition}${more}`;
}

export function GroupName({ group, topic }: { group: GroupContents; topic?: string }): ReactNode {
  const [first] = group.partitions;
  const name = groupName(group, topic);
  const members = group.partitions.map((each) => `${each.topic} / ${each.partition}`).join("\n");
  const title =
    group.kind === "shared"
      ? `Shared group ${group.id}, with ${countOf(group.partitionCount, "partition")}:\n${members}`
      : name;
  return (
    <span title={title} className="flex min-w-0 items-center gap-2 font-medium">
      {first && !first.internal && topic === undefined ? (
        <Link
          href={topicPath(first.topic, { tab: "partitions" })}
          prefetch={false}
          className="truncate hover:text-accent"
        >
          {name}
        </Link>
      ) : (
        <span className="truncate">{name}</span>
      )}
      <span className="flex gap-1 max-sm:hidden">
        {first?.internal ? <Tag>internal</Tag> : group.kind === "shared" && <Tag>shared</Tag>}
      </span>
    </span>
  );
}

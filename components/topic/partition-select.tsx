import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { Select } from "../ui/field";

interface PartitionSelectProps {
  topic: TopicView;
  value: number | undefined;
  /** What naming no partition means. Without it, one must be named. */
  noneLabel?: string;
  onChange(partition: number | undefined): void;
}

export function PartitionSelect({ topic, value, noneLabel, onChange }: PartitionSelectProps): ReactNode {
  const ids = topic.partitions.map(({ id }) => id);
  // A link may name a partition that the topic lacks. Listing it leaves a way to choose another.
  if (value !== undefined && !ids.includes(value)) ids.push(value);
  const options = ids.map((id) => [String(id), `Partition ${id}`] as const);
  return (
    <Select
      aria-label="Partition"
      value={String(value ?? "")}
      options={noneLabel ? [["", noneLabel], ...options] : options}
      onChange={(id) => onChange(id === "" ? undefined : Number(id))}
    />
  );
}

import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { Input, Select } from "../ui/field";

const MAX_LISTED_PARTITIONS = 200;

interface PartitionSelectProps {
  topic: TopicView;
  value: number | undefined;
  /** What naming no partition means. Without it, one must be named. */
  noneLabel?: string;
  onChange(partition: number | undefined): void;
}

export function PartitionSelect({ topic, value, noneLabel, onChange }: PartitionSelectProps): ReactNode {
  if (topic.partitionCount > MAX_LISTED_PARTITIONS) {
    return (
      <Input
        aria-label="Partition"
        type="number"
        min={0}
        max={topic.partitionCount - 1}
        placeholder={noneLabel ?? "Partition"}
        className="w-36"
        defaultValue={value}
        onChange={({ target }) => {
          if (target.validity.valid) onChange(target.value === "" ? undefined : target.valueAsNumber);
        }}
      />
    );
  }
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

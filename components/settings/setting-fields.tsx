import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { TopicFields, TopicView } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { BYTE_UNITS, TIME_UNITS } from "../format/units";
import { AmountInput } from "../ui/amount-input";
import { Field, Input, Select, TextArea } from "../ui/field";

const UNLIMITED = { label: "unlimited", value: -1 };

const AMOUNTS = {
  retentionMs: {
    label: "Retention time",
    hint: "Older messages are removed.",
    units: TIME_UNITS,
    special: UNLIMITED,
  },
  retentionBytes: {
    label: "Retention size",
    hint: "Per partition. The oldest go first.",
    units: BYTE_UNITS,
    special: UNLIMITED,
  },
  localRetentionMs: {
    label: "Time on disk",
    hint: "Older segments stay only in the bucket.",
    units: TIME_UNITS,
    special: UNLIMITED,
  },
  localRetentionBytes: {
    label: "Size on disk",
    hint: "Per partition. The rest is read from the bucket.",
    units: BYTE_UNITS,
    special: UNLIMITED,
  },
  tombstoneRetentionMs: {
    label: "Tombstone retention",
    hint: "How long compaction keeps a deletion.",
    units: TIME_UNITS,
  },
  dedupWindowMs: {
    label: "Duplicate window",
    hint: "A repeated message id is stored once.",
    units: TIME_UNITS,
    special: { label: "off", value: 0 },
  },
  segmentBytes: {
    label: "Segment size",
    hint: "Where the segment engine starts a new file.",
    units: BYTE_UNITS,
  },
  segmentMs: {
    label: "Segment age",
    hint: "When the segment engine starts a new file.",
    units: TIME_UNITS,
    special: UNLIMITED,
  },
  minCompactionLagMs: {
    label: "Least compaction delay",
    hint: "How long compaction leaves a new message alone.",
    units: TIME_UNITS,
    special: { label: "none", value: 0 },
  },
  maxCompactionLagMs: {
    label: "Most compaction delay",
    hint: "How long a message waits for compaction at most.",
    units: TIME_UNITS,
    special: UNLIMITED,
  },
  maxMessageBytes: { label: "Largest batch", hint: "A bigger batch is refused.", units: BYTE_UNITS },
};

const CHOICES = {
  cleanupPolicy: {
    label: "Cleanup",
    hint: "Compaction keeps the newest of each key.",
    options: [
      ["delete", "Delete by retention"],
      ["compact", "Compact"],
      ["compact,delete", "Compact and delete"],
    ],
  },
  flush: {
    label: "Flush",
    hint: "When a write is synced to disk.",
    options: [
      ["always", "Before each acknowledgement"],
      ["interval", "Within a second"],
    ],
  },
  timestampType: {
    label: "Timestamps",
    hint: "Whose clock gives a message its time.",
    options: [
      ["create", "The producer's"],
      ["append", "The broker's"],
    ],
  },
} as const;

export type SettingName =
  | "partitions"
  | "replicas"
  | "minInSyncReplicas"
  | "mqttFilters"
  | "lake"
  | keyof typeof AMOUNTS
  | keyof typeof CHOICES;

interface SettingProps {
  /** Gives the values that `draft` does not. */
  topic: TopicView;
  draft: TopicFields;
  onChange(changes: TopicFields): void;
}

export function currentValue(topic: TopicView, name: SettingName): string | number | boolean {
  if (name === "replicas" && topic.autoReplicas) return "auto";
  if (name === "mqttFilters") return topic.mqttFilters.join("\n");
  return name === "partitions" ? topic.partitions.length : topic[name];
}

/** False while a number is half typed. */
export function isComplete(draft: TopicFields): boolean {
  return !Object.values(draft).some(Number.isNaN);
}

const upTo = (count: number): [string, string][] =>
  Array.from({ length: count }, (_, index) => [`${index + 1}`, `${index + 1}`]);

function ReplicasField({ topic, draft, onChange }: SettingProps): ReactNode {
  const nodeCount = useQuery(trpc.node.cluster.queryOptions()).data?.nodes.length ?? 1;
  return (
    <Field label="Replicas" hint="Copies, each on its own node. Automatic grows to three as nodes join.">
      <Select
        value={String(draft.replicas ?? currentValue(topic, "replicas"))}
        options={[["auto", "Automatic"], ...upTo(Math.max(nodeCount, topic.replicas))]}
        onChange={(value) => onChange({ replicas: value === "auto" ? value : Number(value) })}
      />
    </Field>
  );
}

function MinInSyncField({ topic, draft, onChange }: SettingProps): ReactNode {
  const value = draft.minInSyncReplicas ?? topic.minInSyncReplicas;
  const replicas = typeof draft.replicas === "number" ? draft.replicas : topic.replicas;
  return (
    <Field
      label="Minimum in sync"
      hint="With fewer, writes are refused. Automatic is 2 from three replicas up, else 1."
    >
      <Select
        value={String(value)}
        options={[["0", "Automatic"], ...upTo(Math.max(replicas, value))]}
        onChange={(next) => onChange({ minInSyncReplicas: Number(next) })}
      />
    </Field>
  );
}

function FiltersField({ topic, draft, onChange }: SettingProps): ReactNode {
  return (
    <Field
      className="sm:col-span-2"
      label="Captured MQTT filters"
      hint="One on each line. A publish that matches is stored here, keyed by its MQTT topic, and gets no topic of its own."
    >
      <TextArea
        rows={2}
        placeholder="sensors/#"
        defaultValue={(draft.mqttFilters ?? topic.mqttFilters).join("\n")}
        onChange={({ target }) =>
          onChange({
            mqttFilters: target.value
              .split("\n")
              .map((line) => line.trim())
              .filter(Boolean),
          })
        }
      />
    </Field>
  );
}

function LakeField({ topic, draft, onChange }: SettingProps): ReactNode {
  return (
    <Field label="Data lake" hint="Parquet files by topic and date, which outlive the retention.">
      <Select
        value={(draft.lake ?? topic.lake) ? "on" : "off"}
        options={[
          ["off", "Off"],
          ["on", "Write every message"],
        ]}
        onChange={(value) => onChange({ lake: value === "on" })}
      />
    </Field>
  );
}

function Setting({ name, topic, draft, onChange }: SettingProps & { name: SettingName }): ReactNode {
  if (name === "replicas") return <ReplicasField topic={topic} draft={draft} onChange={onChange} />;
  if (name === "mqttFilters") return <FiltersField topic={topic} draft={draft} onChange={onChange} />;
  if (name === "minInSyncReplicas") return <MinInSyncField topic={topic} draft={draft} onChange={onChange} />;
  if (name === "lake") return <LakeField topic={topic} draft={draft} onChange={onChange} />;
  if (name === "partitions") {
    const partitions = draft.partitions ?? topic.partitions.length;
    return (
      <Field label="Partitions" hint="Each keeps its own order. Can only grow.">
        <Input
          type="number"
          min={1}
          required
          value={Number.isNaN(partitions) ? "" : partitions}
          onChange={(event) => onChange({ partitions: event.target.valueAsNumber })}
        />
      </Field>
    );
  }
  if (name === "cleanupPolicy" || name === "flush" || name === "timestampType") {
    const { label, hint, options } = CHOICES[name];
    return (
      <Field label={label} hint={hint}>
        <Select<string>
          value={draft[name] ?? topic[name]}
          options={options}
          onChange={(value) => onChange({ [name]: value })}
        />
      </Field>
    );
  }
  const { hint, ...amount } = AMOUNTS[name];
  const idle = name.startsWith("retention") && (draft.cleanupPolicy ?? topic.cleanupPolicy) === "compact";
  const usual =
    name === "retentionMs" && topic.origin === "queue"
      ? "A message goes when its queue has settled it."
      : hint;
  return (
    <Field label={amount.label} hint={idle ? "Has no effect while cleanup only compacts." : usual}>
      <AmountInput
        {...amount}
        initial={draft[name] ?? topic[name]}
        onChange={(value) => onChange({ [name]: value })}
      />
    </Field>
  );
}

/** Amounts keep the text as typed: give this a new `key` to show other values. */
export function SettingFields({
  names,
  ...props
}: SettingProps & { names: readonly SettingName[] }): ReactNode {
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      {names.map((name) => (
        <Setting key={name} name={name} {...props} />
      ))}
    </div>
  );
}

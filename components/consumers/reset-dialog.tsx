import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ConsumerGroupView, ResetRequest } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { usePreview } from "../data/dry-run";
import { api, trpc } from "../data/trpc";
import { toDateTimeInput } from "../format/time";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { Field, Input, Select } from "../ui/field";
import { ErrorNotice, Skeleton } from "../ui/states";
import { ResetPreview } from "./reset-preview";

type Target = ResetRequest["to"];

const HOUR_MS = 3_600_000;
const TARGETS = [
  ["earliest", "Earliest"],
  ["latest", "Latest"],
  ["time", "Time"],
  ["shift", "Shift"],
  ["exact", "Offset"],
] as const;

const VALUES = {
  time: {
    field: "time",
    label: "Time",
    hint: "The first message from then on, in your time zone.",
    input: { type: "datetime-local", step: 1, min: "1970-01-02T00:00" },
    parse: (text: string): number => new Date(text).getTime(),
  },
  shift: {
    field: "shift",
    label: "Shift by",
    hint: "In each partition. A negative number goes back.",
    input: { type: "number" },
    parse: Number.parseFloat,
  },
  exact: {
    field: "offset",
    label: "Offset",
    hint: "The next one that the group will read.",
    input: { type: "number", min: 0 },
    parse: Number.parseFloat,
  },
} as const;

/** Undefined for all. A word that is not a number is NaN. */
function parsePartitions(text: string): number[] | undefined {
  const words = text.split(/[\s,]+/).filter(Boolean);
  return words.length > 0 ? words.map((word) => (/^\d+$/.test(word) ? Number(word) : Number.NaN)) : undefined;
}

export function ResetDialog({ group, onClose }: { group: ConsumerGroupView; onClose(): void }): ReactNode {
  const [to, setTo] = useState<Target>("earliest");
  const [topic, setTopic] = useState(group.topics.length === 1 ? (group.topics[0] as string) : "");
  const [partitionText, setPartitionText] = useState("");
  const [texts, setTexts] = useState(() => ({
    time: toDateTimeInput(Date.now() - HOUR_MS),
    shift: "-100",
    offset: "0",
  }));

  const value = to === "earliest" || to === "latest" ? undefined : VALUES[to];
  const amount = value?.parse(texts[value.field]);
  const partitions = topic ? parsePartitions(partitionText) : undefined;
  const hasBadPartition = partitions?.some(Number.isNaN);
  const request: ResetRequest | undefined =
    Number.isNaN(amount) || hasBadPartition
      ? undefined
      : { id: group.id, to, topic: topic || undefined, partitions, ...(value && { [value.field]: amount }) };
  // Asked again when the last member stops, which lifts the warning.
  const preview = usePreview(`reset ${group.memberCount}`, request, (input) =>
    api.groups.reset.mutate(input),
  );
  const reset = useMutation(trpc.groups.reset.mutationOptions({ onSuccess: onClose }));
  const error = preview.error ?? reset.error;

  return (
    <FormDialog
      title="Reset offsets"
      description={`Choose where ${group.id} reads next.`}
      onClose={onClose}
      curl={request && apiCall("groups.reset", request)}
      onSubmit={() => request && reset.mutate(request)}
      action={
        <Button
          type="submit"
          tone="primary"
          busy={reset.isPending}
          disabled={!preview.current || group.memberCount > 0}
        >
          Reset offsets
        </Button>
      }
    >
      <Segmented<Target> label="Reset to" value={to} options={TARGETS} onChange={setTo} />
      {value && (
        <Field label={value.label} hint={value.hint}>
          <Input
            {...value.input}
            required
            value={texts[value.field]}
            onChange={(event) => setTexts({ ...texts, [value.field]: event.target.value })}
          />
        </Field>
      )}
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Topic">
          <Select
            value={topic}
            options={[
              ["", "All of the group's topics"],
              ...group.topics.map((name) => [name, name] as const),
            ]}
            onChange={setTopic}
          />
        </Field>
        <Field label="Partitions" hint={hasBadPartition ? "Type numbers, such as 0, 3" : undefined}>
          <Input
            placeholder="All, or such as 0, 3"
            disabled={!topic}
            aria-invalid={hasBadPartition}
            value={topic ? partitionText : ""}
            onChange={(event) => setPartitionText(event.target.value)}
          />
        </Field>
      </div>
      <ErrorNotice error={error} />
      {preview.outcome ? (
        <ResetPreview outcome={preview.outcome} />
      ) : (
        request && !error && <Skeleton className="h-10.5" />
      )}
    </FormDialog>
  );
}

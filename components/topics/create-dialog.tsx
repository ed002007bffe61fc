import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { TopicFields, TopicOutcome } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { useDryRun } from "../data/dry-run";
import { topicPath } from "../data/paths";
import { trpc } from "../data/trpc";
import { countOf } from "../format/units";
import { isComplete, SettingFields } from "../settings/setting-fields";
import { EngineChoice } from "../storage/engine-choice";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { Field, Fold, Input } from "../ui/field";
import { EngineLabel } from "../ui/labels";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

const PRESETS = {
  stream: { label: "Event stream", hint: "Keeps every message until retention removes it.", fields: {} },
  table: {
    label: "Latest per key",
    hint: "Compacted: keeps the newest message of each key, for good.",
    fields: { cleanupPolicy: "compact", retentionMs: -1 },
  },
  devices: {
    label: "MQTT devices",
    hint: "Collects the publishes of many MQTT topics, so that Kafka consumers can read them as one.",
    fields: {},
  },
  scratch: {
    label: "Scratch",
    hint: "In memory for an hour, for data that may be lost.",
    fields: { storage: "memory", retentionMs: 3_600_000 },
  },
} satisfies Record<string, { label: string; hint: string; fields: TopicFields }>;

type PresetName = keyof typeof PRESETS;

function Plan({ outcome }: { outcome: TopicOutcome }): ReactNode {
  const { storage, partitions, replicas } = outcome;
  return (
    <>
      <Notice tone="info">
        <strong className="font-medium">
          {countOf(partitions.length, "partition")} on <EngineLabel engine={storage.engine} />
          {storage.source === "policy" ? ", picked by the policy" : ", by your choice"}
        </strong>
        <p className="text-muted">{storage.reason}</p>
        {replicas > 1 && <p className="text-muted">Each has a replica on {replicas} nodes.</p>}
      </Notice>
      <Cautions warnings={outcome.warnings} />
    </>
  );
}

export function CreateDialog({ onClose }: { onClose(): void }): ReactNode {
  const router = useRouter();
  const [name, setName] = useState("");
  const [preset, setPreset] = useState<PresetName>("stream");
  const [fields, setFields] = useState<TopicFields>({});
  // The broker owns the defaults, and tells them in the plan for any free name.
  const [freeName] = useState(() => `new-topic-${Date.now()}`);
  const defaults = useDryRun("create", { name: freeName }).outcome;
  const create = useMutation(
    trpc.topics.create.mutationOptions({
      onSuccess: (topic) => router.push(topicPath(topic.name)),
    }),
  );
  const creating = create.isPending || create.isSuccess;
  const plan = useDryRun(
    "create",
    isComplete(fields) && !creating ? { ...fields, name: name || freeName } : undefined,
  );
  const failure = create.variables?.name === name ? create.error : null;

  function change(changes: TopicFields): void {
    create.reset();
    setFields({ ...fields, ...changes });
  }

  const settingFields = (names: Parameters<typeof SettingFields>[0]["names"]): ReactNode =>
    defaults && (
      <SettingFields
        key={preset}
        names={names}
        topic={{ ...defaults, partitions: (plan.outcome ?? defaults).partitions }}
        draft={fields}
        onChange={change}
      />
    );

  return (
    <FormDialog
      title="Create topic"
      onClose={onClose}
      curl={name && isComplete(fields) ? apiCall("topics.create", { name, ...fields }) : undefined}
      onSubmit={() => create.mutate({ ...fields, name })}
      action={
        <Button type="submit" tone="primary" busy={creating}>
          Create
        </Button>
      }
    >
      <Field
        label="Name"
        hint="Kafka clients can use names made of letters, digits, dots, dashes and underscores."
      >
        <Input required value={name} placeholder="orders" onChange={(event) => setName(event.target.value)} />
      </Field>
      <div className="flex flex-col gap-1">
        <Segmented
          label="Preset"
          value={preset}
          options={(Object.keys(PRESETS) as PresetName[]).map((key) => [key, PRESETS[key].label])}
          onChange={(next) => {
            const { partitions, replicas, minInSyncReplicas } = fields;
            setPreset(next);
            setFields({ partitions, replicas, minInSyncReplicas, ...PRESETS[next].fields });
          }}
        />
        <p className="text-muted text-xs">{PRESETS[preset].hint}</p>
      </div>
      {preset === "devices" && settingFields(["mqttFilters"])}
      {settingFields(["partitions", "retentionMs", "replicas", "minInSyncReplicas"]) ?? (
        <Skeleton className="h-46" />
      )}
      <Fold title="Storage engine and more settings">
        <div className="flex flex-col gap-4">
          <EngineChoice value={fields.storage ?? "auto"} onChange={(storage) => change({ storage })} />
          {settingFields([
            "retentionBytes",
            "cleanupPolicy",
            "flush",
            "dedupWindowMs",
            "timestampType",
            "tombstoneRetentionMs",
            "minCompactionLagMs",
            "maxCompactionLagMs",
            "segmentBytes",
            "segmentMs",
            "maxMessageBytes",
          ])}
        </div>
      </Fold>
      <div className="flex min-h-15.5 flex-col gap-2">
        <ErrorNotice error={failure ?? plan.error} />
        {!failure && plan.outcome && <Plan outcome={plan.outcome} />}
      </div>
    </FormDialog>
  );
}

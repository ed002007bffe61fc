import { useMutation } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { TopicFields, TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { useDryRun } from "../data/dry-run";
import { queryClient, trpc } from "../data/trpc";
import { formatDateTime } from "../format/time";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Curl } from "../ui/curl";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { Consequences } from "./consequences";
import { DeleteDialog } from "./delete-dialog";
import { currentValue, isComplete, SettingFields, type SettingName } from "./setting-fields";

const GROUPS: readonly { title: string; description: string; names: SettingName[] }[] = [
  {
    title: "Retention",
    description: "What the topic keeps, and for how long.",
    names: ["retentionMs", "retentionBytes"],
  },
  {
    title: "Object storage",
    description: "What it keeps in the mirror's bucket. The node must run with --mirror.",
    names: ["localRetentionMs", "localRetentionBytes", "lake"],
  },
  {
    title: "Compaction",
    description: "Whether it keeps only the newest of each key.",
    names: ["cleanupPolicy", "tombstoneRetentionMs", "minCompactionLagMs", "maxCompactionLagMs"],
  },
  {
    title: "Writes",
    description: "What it accepts, and when it says so.",
    names: ["flush", "dedupWindowMs", "maxMessageBytes", "timestampType"],
  },
  { title: "MQTT", description: "Which publishes it collects.", names: ["mqttFilters"] },
  { title: "Replication", description: "How many nodes hold it.", names: ["replicas", "minInSyncReplicas"] },
  {
    title: "Layout",
    description: "How its data is divided.",
    names: ["partitions", "segmentBytes", "segmentMs"],
  },
];

const SETTING_NAMES = GROUPS.flatMap(({ names }) => names);

/** Only what differs is sent, so that a save undoes nobody else's change to another setting. */
function changesIn(draft: TopicFields, topic: TopicView): TopicFields {
  return Object.fromEntries(
    Object.entries(draft).filter(
      ([name, value]) =>
        (Array.isArray(value) ? value.join("\n") : value) !== currentValue(topic, name as SettingName),
    ),
  );
}

function SettingsForm({ topic }: { topic: TopicView }): ReactNode {
  const [draft, setDraft] = useState<TopicFields>({});
  const [discards, setDiscards] = useState(0);
  const changes = changesIn(draft, topic);
  const changeCount = Object.keys(changes).length;
  const request = { ...changes, name: topic.name };
  const isReady = changeCount > 0 && isComplete(changes);
  const preview = useDryRun("update", isReady ? request : undefined);
  const save = useMutation(
    trpc.topics.update.mutationOptions({
      onSuccess: (saved) => {
        queryClient.setQueryData(trpc.topics.get.queryKey({ name: topic.name }), saved);
        setDraft({});
      },
    }),
  );
  const fieldsKey = [discards, ...SETTING_NAMES.map((name) => currentValue(topic, name))].join();

  function change(edit: TopicFields): void {
    save.reset();
    setDraft({ ...draft, ...edit });
  }

  function discard(): void {
    save.reset();
    setDraft({});
    setDiscards(discards + 1);
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(request);
      }}
    >
      {GROUPS.map(({ title, description, names }) => (
        <div key={title} className="grid gap-x-8 gap-y-3 border-b p-4 lg:grid-cols-[14rem_minmax(0,42rem)]">
          <div>
            <h2 className="font-semibold">{title}</h2>
            <p className="text-muted text-xs">{description}</p>
          </div>
          <SettingFields key={fieldsKey} names={names} topic={topic} draft={draft} onChange={change} />
        </div>
      ))}
      <footer className="flex flex-col gap-2 bg-canvas px-4 py-3">
        {preview.outcome && <Consequences outcome={preview.outcome} />}
        <ErrorNotice error={save.error ?? preview.error} />
        {save.isSuccess && <Notice tone="good">Saved.</Notice>}
        <div className="flex flex-wrap items-center justify-end gap-2">
          <p className="flex-1 basis-40 text-muted text-xs">
            {changeCount > 0
              ? `${countOf(changeCount, "change")} not saved`
              : "You will see what a change removes before you save it."}
          </p>
          <Button disabled={changeCount === 0} onClick={discard}>
            Discard
          </Button>
          <Button
            needs="operate"
            type="submit"
            tone={preview.outcome?.removes.messages ? "danger" : "primary"}
            busy={save.isPending}
            disabled={!preview.current}
          >
            Save changes
          </Button>
          <Curl of={isReady ? apiCall("topics.update", request) : undefined} />
        </div>
      </footer>
    </form>
  );
}

export function SettingsTab({ topic }: { topic: TopicView }): ReactNode {
  const router = useRouter();
  const [deleting, setDeleting] = useState(false);
  return (
    <>
      <Card>
        <SettingsForm topic={topic} />
      </Card>
      <Card
        title="Delete this topic"
        description={`Created ${formatDateTime(topic.createdAt)}. Its messages go with it.`}
        actions={
          <Button needs="operate" className="text-danger" onClick={() => setDeleting(true)}>
            <Trash2 />
            Delete…
          </Button>
        }
      />
      {deleting && (
        <DeleteDialog
          name={topic.name}
          onClose={() => setDeleting(false)}
          onDeleted={() => router.replace("/topics")}
        />
      )}
    </>
  );
}

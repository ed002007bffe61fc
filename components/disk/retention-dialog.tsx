import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { TopicFields, TopicOutcome } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { useCall } from "../data/dry-run";
import { trpc } from "../data/trpc";
import { countOf, formatBytes, formatDuration } from "../format/units";
import { Consequences } from "../settings/consequences";
import { isComplete, SettingFields } from "../settings/setting-fields";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Notice } from "../ui/notice";
import { ErrorNotice, Loaded } from "../ui/states";

const HOUR_MS = 3_600_000;
const PRESETS_MS = [1, 6, 24, 72].map((hours) => hours * HOUR_MS);

const MAX_GROUPS = 1000;
const MAX_NAMED = 5;

/** Retention waits for queues, and not for groups. */
function UnreadWarning({
  outcome,
  keptMessages,
}: {
  outcome: TopicOutcome;
  keptMessages: number;
}): ReactNode {
  const { name, retentionMs } = outcome;
  const groups =
    useQuery(trpc.groups.list.queryOptions({ topic: name, limit: MAX_GROUPS })).data?.items ?? [];
  const losers = groups.filter(
    ({ lag, secondsBehind }) =>
      (lag ?? 0) > keptMessages || (retentionMs >= 0 && 1000 * (secondsBehind ?? 0) > retentionMs),
  );
  if (losers.length === 0) return null;
  return (
    <Notice tone="warning">
      Some of them have not been read by {countOf(losers.length, "group")}:{" "}
      {losers
        .slice(0, MAX_NAMED)
        .map(({ id }) => id)
        .join(", ")}
      {losers.length > MAX_NAMED && " and others"}.
    </Notice>
  );
}

export function RetentionDialog({ name, onClose }: { name: string; onClose(): void }): ReactNode {
  const query = useQuery(trpc.topics.get.queryOptions({ name }));
  const topic = query.data;
  const [draft, setDraft] = useState<TopicFields>({});
  const [presetCount, setPresetCount] = useState(0);
  const call =
    Object.keys(draft).length > 0 && isComplete(draft)
      ? apiCall("topics.update", { name, ...draft })
      : undefined;
  const { outcome, current, error, isBusy, send } = useCall(call, onClose);

  function choose(retentionMs: number): void {
    setDraft({ ...draft, retentionMs });
    setPresetCount(presetCount + 1);
  }

  return (
    <FormDialog
      title={`Shorten the retention of ${name}`}
      description={
        topic &&
        `It holds ${countOf(topic.messages, "message")} (${formatBytes(topic.bytes)}) in ${countOf(topic.partitionCount, "partition")}${topic.replicas > 1 ? `, on each of ${topic.replicas} replicas` : ""}.`
      }
      curl={call}
      onClose={onClose}
      onSubmit={send}
      action={
        <Button
          type="submit"
          tone={outcome?.removes.messages ? "danger" : "primary"}
          busy={isBusy}
          disabled={!current}
        >
          Save retention
        </Button>
      }
    >
      <Loaded query={query}>
        {(loaded) => (
          <>
            <SettingFields
              key={presetCount}
              names={["retentionMs", "retentionBytes"]}
              topic={loaded}
              draft={draft}
              onChange={(edit) => setDraft({ ...draft, ...edit })}
            />
            <div className="flex flex-wrap gap-2">
              {PRESETS_MS.filter((ms) => loaded.retentionMs < 0 || ms < loaded.retentionMs).map((ms) => (
                <Button key={ms} onClick={() => choose(ms)}>
                  Keep {formatDuration(ms)}
                </Button>
              ))}
            </div>
          </>
        )}
      </Loaded>
      {outcome ? (
        <Consequences outcome={outcome} />
      ) : (
        <p className="text-muted text-xs">You will see what a change removes before you save it.</p>
      )}
      {topic && outcome && outcome.removes.messages > 0 && (
        <UnreadWarning
          outcome={outcome}
          keptMessages={Math.max(0, topic.messages - outcome.removes.messages)}
        />
      )}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

import { useMutation } from "@tanstack/react-query";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import type { Job, MessageFilter, ReplayPlan } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { usePreview } from "../data/dry-run";
import { topicPath } from "../data/paths";
import { api, trpc } from "../data/trpc";
import { useJob } from "../data/use-job";
import { changeView } from "../data/view-state";
import { countOf, formatCount } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { LimitField } from "../ui/field";
import { Meter } from "../ui/meter";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";
import { isSearch } from "./filter";
import { TopicField } from "./topic-field";

const TITLE = "Replay messages";

function describePlan({ messages, uncountedOffsets }: ReplayPlan, target: string): string {
  const counted = `${countOf(messages, "message")} would be copied to ${target}`;
  if (uncountedOffsets > 0)
    return `At least ${counted}. ${countOf(uncountedOffsets, "more offset")} may hold others.`;
  return messages === 0 ? "No message matches." : `${counted}.`;
}

function describeProgress({ replay, state, blockers }: Job): string {
  const { copied = 0, duplicates = 0, unreadable = 0, scanned = 0, offsets = 0 } = replay ?? {};
  return [
    state === "cancelled" && "Stopped.",
    `Copied ${countOf(copied, "message")}.`,
    state !== "done" && `Covered ${formatCount(scanned)} of ${countOf(offsets, "offset")}.`,
    duplicates > 0 && `Left out ${countOf(duplicates, "duplicate")}.`,
    unreadable > 0 && `${countOf(unreadable, "offset")} could not be decoded.`,
    ...blockers,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The URL holds the job's id, so its progress survives a reload and can be shared. */
export function ReplayProgressDialog({
  id,
  target,
  onClose,
}: {
  id: string;
  target?: string;
  onClose(): void;
}): ReactNode {
  const { job, hasEnded, error } = useJob(id);
  const cancel = useMutation(trpc.messages.cancelReplay.mutationOptions());
  return (
    <FormDialog
      title={TITLE}
      closeLabel="Done"
      curl={apiCall("cluster.job", { id })}
      onClose={onClose}
      onSubmit={() => cancel.mutate({ id })}
      action={
        job?.state === "running" && (
          <Button type="submit" needs="operate" busy={cancel.isPending || cancel.isSuccess}>
            Stop
          </Button>
        )
      }
    >
      {!job && !error && <Skeleton className="h-10.5" />}
      {job && !hasEnded && (
        <>
          <Meter label="Progress" value={job.replay?.scanned ?? 0} max={job.replay?.offsets ?? 0} />
          <p className="text-muted">{describeProgress(job)} It goes on if you close this.</p>
        </>
      )}
      {job && hasEnded && (
        <Notice tone={job.state === "failed" ? "critical" : job.state === "done" ? "good" : "warning"}>
          {describeProgress(job)}{" "}
          {target && (
            <Link href={topicPath(target)} prefetch={false} className="link underline">
              Open {target}
            </Link>
          )}
        </Notice>
      )}
      <ErrorNotice error={cancel.error ?? error} />
    </FormDialog>
  );
}

interface ReplayDialogProps {
  topicName: string;
  filter: MessageFilter;
  onClose(): void;
}

export function ReplayDialog({ topicName, filter, onClose }: ReplayDialogProps): ReactNode {
  const [target, setTarget] = useState(topicName);
  const [limit, setLimit] = useState("");
  const request = { name: topicName, ...filter, target, limit: limit ? Number(limit) : undefined };
  const start = useMutation(
    trpc.messages.replay.mutationOptions({
      onSuccess: ({ jobId }) =>
        changeView(
          { replay: undefined, job: jobId ?? undefined, target: target === topicName ? undefined : target },
          "replace",
        ),
    }),
  );
  const { outcome, current, error } = usePreview(
    "replay",
    target ? request : undefined,
    api.messages.replay.mutate,
  );
  const what =
    isSearch(filter) || filter.partition !== undefined ? "all that match the filters" : "every message";
  return (
    <FormDialog
      title={TITLE}
      description={`Copies ${what}, oldest first, with keys and headers. The originals stay.`}
      curl={apiCall("messages.replay", request)}
      onClose={onClose}
      onSubmit={() => start.mutate(request)}
      action={
        <Button
          type="submit"
          tone="primary"
          needs="operate"
          busy={start.isPending}
          disabled={!current || !outcome || outcome.messages + outcome.uncountedOffsets === 0}
        >
          Replay
        </Button>
      }
    >
      <div className="grid gap-4 sm:grid-cols-[1fr_9rem]">
        <TopicField value={target} hint="This one, or another that exists." onChange={setTarget} />
        <LimitField value={limit} onChange={setLimit} />
      </div>
      {outcome && <Notice tone="info">{describePlan(outcome, target)}</Notice>}
      {outcome && <Cautions warnings={outcome.warnings} />}
      {!outcome && !error && target && <Skeleton className="h-10.5" />}
      <ErrorNotice error={start.error ?? error} />
    </FormDialog>
  );
}

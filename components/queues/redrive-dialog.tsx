import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type QueueView, type RedrivePlan, sumOf } from "@/engine/admin/types";
import { NameField } from "../amqp/name-field";
import { apiCall } from "../data/api-call";
import { usePreview } from "../data/dry-run";
import { api, trpc } from "../data/trpc";
import { useJob } from "../data/use-job";
import { countOf, formatCount } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { LimitField } from "../ui/field";
import { Meter } from "../ui/meter";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

function Progress({ id }: { id: string }): ReactNode {
  const { job, hasEnded, error } = useJob(id);
  const { total = 0, moved = 0, skipped = 0 } = job?.messages ?? {};
  const outcome = `Moved ${countOf(moved, "message")}${skipped > 0 ? `, and left ${formatCount(skipped)}` : ""}.`;
  if (error) return <ErrorNotice error={error} />;
  if (job && hasEnded)
    return (
      <Notice tone={job.state === "done" ? "good" : "critical"}>
        {[outcome, ...job.blockers].join(" ")}
      </Notice>
    );
  return (
    <>
      <Meter label="Progress" value={moved + skipped} max={total} />
      <p className="text-muted">{outcome} It goes on if you close this.</p>
    </>
  );
}

function Plan({ plan: { messages, sample, warnings } }: { plan: RedrivePlan }): ReactNode {
  const sampled = sumOf(sample, (each) => each.messages);
  const fates = sample.map(
    ({ queue, messages: count }) =>
      `${countOf(count, "message")} ${queue === null ? "would stay" : `would go to ${queue}`}.`,
  );
  const lead =
    sampled < messages ? [`Of the first ${formatCount(sampled)} of ${formatCount(messages)}:`] : [];
  return (
    <>
      <Notice tone="info">{messages === 0 ? "No message is ready." : [...lead, ...fates].join("\n")}</Notice>
      <Cautions warnings={warnings} />
    </>
  );
}

export function RedriveDialog({ queue, onClose }: { queue: QueueView; onClose(): void }): ReactNode {
  const { id, name, vhost } = queue;
  const [to, setTo] = useState("");
  const [limit, setLimit] = useState("");
  const request = { name: id, vhost, to: to || undefined, limit: limit ? Number(limit) : undefined };
  const start = useMutation(trpc.queues.redrive.mutationOptions());
  const jobId = start.data?.jobId;
  const preview = usePreview("redrive", jobId ? undefined : request, api.queues.redrive.mutate);
  const error = start.error ?? preview.error;
  return (
    <FormDialog
      title={`Redrive ${name}`}
      description="Each dead letter returns to the queue that it came from, as it was before, and leaves this one."
      closeLabel={jobId ? "Done" : "Cancel"}
      onClose={onClose}
      curl={apiCall("queues.redrive", request)}
      onSubmit={() => start.mutate(request)}
      action={
        <Button
          type="submit"
          tone="primary"
          busy={start.isPending}
          disabled={!preview.current || !preview.outcome?.messages}
        >
          Redrive
        </Button>
      }
    >
      {jobId ? (
        <Progress id={jobId} />
      ) : (
        <>
          <div className="grid gap-4 sm:grid-cols-2">
            <LimitField value={limit} onChange={setLimit} />
            <NameField
              label="To another queue"
              hint="It then gets all of them."
              kind="queue"
              vhost={vhost}
              value={to}
              onChange={setTo}
            />
          </div>
          {preview.outcome ? <Plan plan={preview.outcome} /> : !error && <Skeleton className="h-10.5" />}
          <ErrorNotice error={error} />
        </>
      )}
    </FormDialog>
  );
}

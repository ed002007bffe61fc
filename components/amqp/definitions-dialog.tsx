import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ImportReport } from "@/engine/admin/types";
import { api } from "../data/trpc";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, FileInput } from "../ui/field";
import { Tag } from "../ui/labels";
import { Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";
import { Cautions, listCounts } from "./removal-dialog";

const MAX_SHOWN = 200;

async function send(file: File, dryRun: boolean): Promise<ImportReport> {
  const definitions = await new Response(file).json().catch((error: Error) => {
    throw new Error(`The file cannot be read as JSON: ${error.message}`);
  });
  return api.vhosts.import.mutate({ ...definitions, dryRun });
}

function Report({ report }: { report: ImportReport }): ReactNode {
  const { dryRun, created, unchanged, leftOut, warnings } = report;
  const hasUnchanged = Object.values(unchanged).some((count) => count > 0);
  return (
    <>
      <Notice tone={dryRun ? "info" : "good"}>
        {dryRun ? "This creates" : "Created"} {listCounts(created)}.
        {hasUnchanged && ` Already here: ${listCounts(unchanged)}.`}
      </Notice>
      <Cautions warnings={[...new Set(warnings)].slice(0, MAX_SHOWN)} />
      {leftOut.length > 0 && (
        <section aria-label="Left out">
          <h3 className="mb-1 font-medium">
            {countOf(leftOut.length, "thing is", "things are")} left out
            {leftOut.length > MAX_SHOWN && `. These are the first ${MAX_SHOWN}; the API lists them all`}
          </h3>
          <ul className="max-h-72 divide-y overflow-y-auto rounded-lg border">
            {leftOut.slice(0, MAX_SHOWN).map(({ kind, vhost, name, reason }, at) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: names repeat, and the list never changes
              <li key={at} className="wrap-anywhere px-3 py-2">
                <Tag>{kind}</Tag> {name} {vhost !== null && <span className="text-muted">in {vhost}</span>}
                <p className="text-muted text-xs">{reason}</p>
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

export function DefinitionsDialog({ onClose }: { onClose(): void }): ReactNode {
  const [file, setFile] = useState<File>();
  const preview = useMutation({ mutationFn: (chosen: File) => send(chosen, true) });
  const real = useMutation({ mutationFn: (chosen: File) => send(chosen, false) });
  const report = real.data ?? preview.data;

  function choose(chosen: File | undefined): void {
    real.reset();
    preview.reset();
    setFile(chosen);
    if (chosen) preview.mutate(chosen);
  }

  return (
    <FormDialog
      title="Import RabbitMQ's definitions"
      description="It adds virtual hosts, exchanges, queues and bindings, and changes nothing that exists."
      closeLabel={real.isSuccess ? "Done" : "Cancel"}
      onClose={onClose}
      onSubmit={() => file && real.mutate(file)}
      action={
        <Button type="submit" tone="primary" busy={real.isPending} disabled={!preview.data || real.isSuccess}>
          Import
        </Button>
      }
    >
      <Field label="File" hint="From rabbitmqctl export_definitions, or from the management page.">
        <FileInput disabled={real.isPending} onChange={(event) => choose(event.target.files?.[0])} />
      </Field>
      {preview.isPending && <Skeleton className="h-10.5" />}
      <ErrorNotice error={real.error ?? preview.error} />
      {report && <Report report={report} />}
    </FormDialog>
  );
}

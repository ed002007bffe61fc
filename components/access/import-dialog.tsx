import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { IfExists, ImportOutcome, UserFileFormat } from "@/engine/admin/types";
import { Cautions } from "../amqp/removal-dialog";
import { withQuery } from "../data/paths";
import { fetchInSession } from "../data/session";
import { trpc } from "../data/trpc";
import { countOf, formatCount } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, FileInput, Select } from "../ui/field";
import { Meter } from "../ui/meter";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { optionsOf } from "./parts";

const JOB_POLL_MS = 500;
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", mosquitto: "Mosquitto password file" };
const IF_EXISTS = { refuse: "Import nothing", skip: "Leave it as it is", update: "Update it" };

interface Upload {
  file?: File;
  format: UserFileFormat;
  ifExists: IfExists;
}

const formatOf = (name = ""): UserFileFormat =>
  /\.[ct]sv$/i.test(name) ? "csv" : /\.(nd)?jsonl?$/i.test(name) ? "jsonl" : "mosquitto";

async function send({ file, ...query }: Upload, dryRun: boolean): Promise<ImportOutcome> {
  const url = withQuery("/api/v1/users/import", { ...query, dryRun: String(dryRun) });
  const headers = { "content-type": "application/octet-stream" };
  const response = await fetchInSession(url, { method: "POST", headers, body: file }).catch(() => {
    throw new Error("The upload did not finish. Choose the file again.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

const summaryOf = ({ created, updated, skipped }: ImportOutcome): string =>
  `${countOf(created, "new user")}, ${formatCount(updated)} updated, ${formatCount(skipped)} skipped`;

function Result({ outcome }: { outcome: ImportOutcome }): ReactNode {
  const { jobId } = outcome;
  const { data: job, error } = useQuery(
    trpc.cluster.job.queryOptions(
      { id: jobId ?? "" },
      {
        enabled: jobId !== null,
        refetchInterval: ({ state }) => (state.data?.state ?? "running") === "running" && JOB_POLL_MS,
      },
    ),
  );
  if (jobId === null || job?.state === "done")
    return <Notice tone="good">Imported: {summaryOf(outcome)}.</Notice>;
  if (job?.state === "failed")
    return <Notice tone="critical">The import failed. {job.blockers.join(" ")}</Notice>;
  const { hashed = 0, total = 1 } = job?.passwords ?? {};
  return (
    <>
      <Meter label="Passwords hashed" value={hashed} max={total} />
      <p className="text-muted">
        {formatCount(hashed)} passwords are hashed. The users appear together at the end, even if you close
        this.
      </p>
      <ErrorNotice error={error} />
    </>
  );
}

export function ImportDialog({ onClose }: { onClose(): void }): ReactNode {
  const [upload, setUpload] = useState<Upload>({ format: "csv", ifExists: "refuse" });
  const check = useMutation({ mutationFn: (next: Upload) => send(next, true) });
  const run = useMutation({ mutationFn: () => send(upload, false) });

  function change(part: Partial<Upload>): void {
    const next = { ...upload, ...part };
    setUpload(next);
    run.reset();
    if (next.file) check.mutate(next);
    else check.reset();
  }

  return (
    <FormDialog
      title="Import users"
      description="All of them or none. The file is checked first."
      closeLabel={run.data ? "Done" : "Cancel"}
      onClose={onClose}
      onSubmit={() => run.mutate()}
      action={
        !run.data && (
          <Button type="submit" tone="primary" busy={run.isPending || check.isPending} disabled={!check.data}>
            Import
          </Button>
        )
      }
    >
      <fieldset disabled={run.isPending || run.isSuccess} className="grid min-w-0 gap-4 sm:grid-cols-2">
        <Field
          label="File"
          hint="CSV and JSON Lines give a name, a password and perhaps a role."
          className="sm:col-span-2"
        >
          <FileInput
            onChange={({ target }) =>
              change({ file: target.files?.[0], format: formatOf(target.files?.[0]?.name) })
            }
          />
        </Field>
        <Field label="Format">
          <Select
            value={upload.format}
            options={optionsOf(FORMATS)}
            onChange={(format) => change({ format })}
          />
        </Field>
        <Field label="If a user exists">
          <Select
            value={upload.ifExists}
            options={optionsOf(IF_EXISTS)}
            onChange={(ifExists) => change({ ifExists })}
          />
        </Field>
      </fieldset>
      {run.data ? (
        <Result outcome={run.data} />
      ) : (
        check.data && <Notice tone="info">This gives {summaryOf(check.data)}.</Notice>
      )}
      <Cautions warnings={check.data?.warnings} />
      <ErrorNotice error={run.error ?? check.error} />
    </FormDialog>
  );
}

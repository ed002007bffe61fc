import { type ReactNode, useState } from "react";
import type { IfExists, ImportOutcome, UserFileFormat } from "@/engine/admin/types";
import { useJob } from "../data/use-job";
import { countOf, formatCount } from "../format/units";
import { Field, optionsOf, Select } from "../ui/field";
import { ImportFrame } from "../ui/import-frame";
import { Meter } from "../ui/meter";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", mosquitto: "Mosquitto password file" };
const IF_EXISTS = { refuse: "Import nothing", skip: "Leave it as it is", update: "Update it" };

const formatOf = (name: string): UserFileFormat =>
  /\.[ct]sv$/i.test(name) ? "csv" : /\.(nd)?jsonl?$/i.test(name) ? "jsonl" : "mosquitto";

const summaryOf = ({ created, updated, skipped }: ImportOutcome): string =>
  `${countOf(created, "new user")}, ${formatCount(updated)} updated, ${formatCount(skipped)} skipped`;

function Result({ outcome }: { outcome: ImportOutcome }): ReactNode {
  const { jobId } = outcome;
  const { job, error } = useJob(jobId);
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
  const [format, setFormat] = useState<UserFileFormat>("csv");
  const [ifExists, setIfExists] = useState<IfExists>("refuse");
  return (
    <ImportFrame<ImportOutcome>
      title="Import users"
      description="All of them or none. The file is checked first."
      fileHint="CSV and JSON Lines give a name, a password and perhaps a role."
      route="POST /users/import"
      input={{ format, ifExists }}
      previews
      fields={
        <>
          <Field label="Format">
            <Select value={format} options={optionsOf(FORMATS)} onChange={setFormat} />
          </Field>
          <Field label="If a user exists">
            <Select value={ifExists} options={optionsOf(IF_EXISTS)} onChange={setIfExists} />
          </Field>
        </>
      }
      onFile={(name) => setFormat(formatOf(name))}
      onClose={onClose}
    >
      {(outcome, isDone) => (
        <>
          {isDone ? (
            <Result outcome={outcome} />
          ) : (
            <Notice tone="info">This gives {summaryOf(outcome)}.</Notice>
          )}
          <Cautions warnings={outcome.warnings} />
        </>
      )}
    </ImportFrame>
  );
}

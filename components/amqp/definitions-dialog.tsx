import type { ReactNode } from "react";
import type { ImportReport } from "@/engine/admin/types";
import { countOf } from "../format/units";
import { ImportFrame } from "../ui/import-frame";
import { Tag } from "../ui/labels";
import { Cautions, Notice } from "../ui/notice";
import { listCounts } from "./removal-dialog";

const MAX_SHOWN = 200;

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
  return (
    <ImportFrame<ImportReport>
      title="Import RabbitMQ's definitions"
      description="It adds virtual hosts, exchanges, queues and bindings, and changes nothing that exists."
      fileHint="From rabbitmqctl export_definitions, or from the management page."
      route="POST /definitions"
      contentType="application/json"
      previews
      onClose={onClose}
    >
      {(report) => <Report report={report} />}
    </ImportFrame>
  );
}

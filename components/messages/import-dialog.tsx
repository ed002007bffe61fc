import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { topicApiPath } from "../data/paths";
import { fetchInSession } from "../data/session";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, FileInput, Select } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

interface Upload {
  file?: File;
  format: "jsonl" | "csv";
  dateOrder: "" | "dmy" | "mdy";
}

interface ImportResult {
  count: number;
  duplicates: number;
  warnings?: string[];
}

async function importFile(topicName: string, { file, format, dateOrder }: Upload): Promise<ImportResult> {
  const url = topicApiPath(topicName, "import", { format, dateOrder: dateOrder || undefined });
  const response = await fetchInSession(url, {
    method: "POST",
    headers: { "content-type": "application/octet-stream" },
    body: file,
  }).catch(() => {
    throw new Error(
      "The upload did not finish: the broker went away, or the file changed after it was chosen. See what arrived, then choose the file again.",
    );
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

interface ImportDialogProps {
  topicName: string;
  onImported(): void;
  onClose(): void;
}

export function ImportDialog({ topicName, onImported, onClose }: ImportDialogProps): ReactNode {
  const [upload, setUpload] = useState<Upload>({ format: "jsonl", dateOrder: "" });
  const send = useMutation({ mutationFn: () => importFile(topicName, upload), onSuccess: onImported });

  function choose(file: File | undefined): void {
    send.reset();
    setUpload({ ...upload, file, format: /\.[ct]sv$/i.test(file?.name ?? "") ? "csv" : "jsonl" });
  }

  return (
    <FormDialog
      title="Import a file"
      description="The whole file is checked first. If a line is wrong, nothing is written."
      closeLabel={send.isSuccess ? "Done" : "Cancel"}
      onClose={onClose}
      onSubmit={() => send.mutate()}
      action={
        <Button type="submit" tone="primary" busy={send.isPending} disabled={!upload.file || send.isSuccess}>
          Import
        </Button>
      }
    >
      <Field label="File" hint="An export, or any JSON Lines or CSV file with a value for each message.">
        <FileInput disabled={send.isPending} onChange={(event) => choose(event.target.files?.[0])} />
      </Field>
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Format">
          <Select
            value={upload.format}
            options={[
              ["jsonl", "JSON Lines"],
              ["csv", "CSV"],
            ]}
            onChange={(format) => setUpload({ ...upload, format })}
          />
        </Field>
        <Field label="Date order" hint="Only for dates such as 01/02/2024.">
          <Select
            value={upload.dateOrder}
            options={[
              ["", "Not given"],
              ["dmy", "Day first"],
              ["mdy", "Month first"],
            ]}
            onChange={(dateOrder) => setUpload({ ...upload, dateOrder })}
          />
        </Field>
      </div>
      <ErrorNotice error={send.error} />
      {send.data && (
        <Notice tone="good">
          Imported {countOf(send.data.count, "message")}
          {send.data.duplicates > 0 && `, and left out ${countOf(send.data.duplicates, "duplicate")}`}.
        </Notice>
      )}
      {send.data?.warnings?.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
    </FormDialog>
  );
}

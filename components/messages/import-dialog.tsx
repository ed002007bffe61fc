import { type ReactNode, useState } from "react";
import { countOf } from "../format/units";
import { Field, Select } from "../ui/field";
import { ImportFrame } from "../ui/import-frame";
import { Cautions, Notice } from "../ui/notice";

interface ImportResult {
  count: number;
  duplicates: number;
  warnings?: string[];
}

interface ImportDialogProps {
  topicName: string;
  onImported(): void;
  onClose(): void;
}

export function ImportDialog({ topicName, onImported, onClose }: ImportDialogProps): ReactNode {
  const [format, setFormat] = useState<"jsonl" | "csv">("jsonl");
  const [dateOrder, setDateOrder] = useState<"" | "dmy" | "mdy">("");
  return (
    <ImportFrame<ImportResult>
      title="Import a file"
      description="The whole file is checked first. If a line is wrong, nothing is written."
      fileHint="An export, or any JSON Lines or CSV file with a value for each message."
      route="POST /topics/{name}/import"
      input={{ name: topicName, format, dateOrder: dateOrder || undefined }}
      fields={
        <>
          <Field label="Format">
            <Select
              value={format}
              options={[
                ["jsonl", "JSON Lines"],
                ["csv", "CSV"],
              ]}
              onChange={setFormat}
            />
          </Field>
          <Field label="Date order" hint="Only for dates such as 01/02/2024.">
            <Select
              value={dateOrder}
              options={[
                ["", "Not given"],
                ["dmy", "Day first"],
                ["mdy", "Month first"],
              ]}
              onChange={setDateOrder}
            />
          </Field>
        </>
      }
      onFile={(name) => setFormat(/\.[ct]sv$/i.test(name) ? "csv" : "jsonl")}
      onImported={onImported}
      onClose={onClose}
    >
      {({ count, duplicates, warnings }) => (
        <>
          <Notice tone="good">
            Imported {countOf(count, "message")}
            {duplicates > 0 && `, and left out ${countOf(duplicates, "duplicate")}`}.
          </Notice>
          <Cautions warnings={warnings} />
        </>
      )}
    </ImportFrame>
  );
}

import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { sendUpload, type Upload } from "../data/api-call";
import { Button } from "./button";
import { FormDialog } from "./dialog";
import { Field, FileInput } from "./field";
import { ErrorNotice, Skeleton } from "./states";

interface ImportFrameProps<Outcome> {
  title: string;
  description: string;
  fileHint: string;
  /** Such as `POST /users/import`. */
  route: string;
  input?: object;
  contentType?: string;
  /** The file goes up as a dry run first, and again whenever the input changes. */
  previews?: boolean;
  /** Those that set `input`. */
  fields?: ReactNode;
  onFile?(name: string): void;
  onImported?(): void;
  onClose(): void;
  children(outcome: Outcome, isDone: boolean): ReactNode;
}

/** A dialog that sends a file. */
export function ImportFrame<Outcome>(props: ImportFrameProps<Outcome>): ReactNode {
  const { title, description, fileHint, route, input = {}, previews, fields, onClose, children } = props;
  const [file, setFile] = useState<File>();
  const type = props.contentType ?? "application/octet-stream";
  const uploadOf = ({ name }: File, extra?: object): Upload => ({
    route,
    input: { ...input, ...extra },
    file: { name, type },
  });
  const check = useMutation({
    mutationFn: (chosen: File) => sendUpload<Outcome>(uploadOf(chosen, { dryRun: true }), chosen),
  });
  const run = useMutation({
    mutationFn: (chosen: File) => sendUpload<Outcome>(uploadOf(chosen), chosen),
    onSuccess: props.onImported,
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: what was found holds for one file and one input
  useEffect(() => {
    run.reset();
    if (file && previews) check.mutate(file);
    else check.reset();
  }, [file, JSON.stringify(input)]);
  const outcome = run.data ?? check.data;

  return (
    <FormDialog
      title={title}
      description={description}
      closeLabel={run.isSuccess ? "Done" : "Cancel"}
      curl={file && uploadOf(file)}
      onClose={onClose}
      onSubmit={() => file && run.mutate(file)}
      action={
        <Button
          type="submit"
          tone="primary"
          busy={run.isPending}
          disabled={!file || run.isSuccess || (previews && !check.isSuccess)}
        >
          Import
        </Button>
      }
    >
      <fieldset disabled={run.isPending} className="grid min-w-0 gap-4 sm:grid-cols-2">
        <Field label="File" hint={fileHint} className="sm:col-span-2">
          <FileInput
            onChange={({ target }) => {
              setFile(target.files?.[0]);
              props.onFile?.(target.files?.[0]?.name ?? "");
            }}
          />
        </Field>
        <fieldset disabled={run.isSuccess} className="contents">
          {fields}
        </fieldset>
      </fieldset>
      {check.isPending && <Skeleton className="h-10.5" />}
      <ErrorNotice error={run.error ?? check.error} />
      {outcome && children(outcome, run.isSuccess)}
    </FormDialog>
  );
}

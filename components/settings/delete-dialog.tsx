import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useDryRun } from "../data/dry-run";
import { trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, Input } from "../ui/field";
import { ErrorNotice, Skeleton } from "../ui/states";
import { Consequences } from "./consequences";

/** A fixed word, since a topic's name may hold characters that no keyboard has. */
const CONFIRMATION = "delete";

interface DeleteDialogProps {
  name: string;
  onClose(): void;
  onDeleted?(): void;
}

export function DeleteDialog({ name, onClose, onDeleted = onClose }: DeleteDialogProps): ReactNode {
  const [typed, setTyped] = useState("");
  const remove = useMutation(trpc.topics.delete.mutationOptions({ onSuccess: onDeleted }));
  const deleting = remove.isPending || remove.isSuccess;
  const preview = useDryRun("delete", { name });
  const error = deleting ? null : (remove.error ?? preview.error);

  return (
    <FormDialog
      title={`Delete ${name}?`}
      description="The topic and its messages are deleted, on every engine."
      className="max-w-lg"
      onClose={onClose}
      onSubmit={() => remove.mutate({ name })}
      action={
        <Button
          type="submit"
          tone="danger"
          busy={deleting}
          disabled={!preview.current || typed !== CONFIRMATION}
        >
          Delete topic
        </Button>
      }
    >
      {preview.outcome ? (
        <Consequences outcome={preview.outcome} />
      ) : (
        !error && <Skeleton className="h-10.5" />
      )}
      <ErrorNotice error={error} />
      <Field label={`Type “${CONFIRMATION}” to confirm`}>
        <Input value={typed} onChange={(event) => setTyped(event.target.value)} />
      </Field>
    </FormDialog>
  );
}

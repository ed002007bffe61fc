import type { ReactNode } from "react";
import { apiCall } from "../data/api-call";
import { useCall } from "../data/dry-run";
import { Button } from "../ui/button";
import { useTypedWord } from "../ui/confirm-dialog";
import { FormDialog } from "../ui/dialog";
import { ErrorNotice, Skeleton } from "../ui/states";
import { Consequences } from "./consequences";

interface DeleteDialogProps {
  name: string;
  onClose(): void;
  onDeleted?(): void;
}

export function DeleteDialog({ name, onClose, onDeleted = onClose }: DeleteDialogProps): ReactNode {
  const { isTyped, field } = useTypedWord("delete");
  const call = apiCall("topics.delete", { name });
  const { outcome, current, error, isBusy, send } = useCall(call, onDeleted);

  return (
    <FormDialog
      title={`Delete ${name}?`}
      description="The topic and its messages are deleted, on every engine."
      className="max-w-lg"
      onClose={onClose}
      curl={call}
      onSubmit={send}
      action={
        <Button type="submit" tone="danger" busy={isBusy} disabled={!current || !isTyped}>
          Delete topic
        </Button>
      }
    >
      {outcome ? <Consequences outcome={outcome} /> : !error && <Skeleton className="h-10.5" />}
      <ErrorNotice error={error} />
      {field}
    </FormDialog>
  );
}

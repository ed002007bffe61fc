import type { ReactNode } from "react";
import { apiCall } from "../data/api-call";
import { PreviewDialog } from "../ui/confirm-dialog";
import { Consequences } from "./consequences";

interface DeleteDialogProps {
  name: string;
  onClose(): void;
  onDeleted?(): void;
}

export function DeleteDialog({ name, onClose, onDeleted }: DeleteDialogProps): ReactNode {
  return (
    <PreviewDialog
      title={`Delete ${name}?`}
      description="The topic and its messages are deleted, on every engine."
      action="Delete topic"
      confirmation="delete"
      call={apiCall("topics.delete", { name })}
      preview={(outcome) => <Consequences outcome={outcome} />}
      onDone={onDeleted}
      onClose={onClose}
    />
  );
}

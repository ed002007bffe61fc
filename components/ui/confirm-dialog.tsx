import type { ReactNode } from "react";
import type { DryRun } from "../data/dry-run";
import type { RequestError } from "../data/errors";
import { Button } from "./button";
import { FormDialog } from "./dialog";
import { Notice } from "./notice";
import { ErrorNotice, Skeleton } from "./states";

interface ConfirmDialogProps<Outcome> {
  title: string;
  description?: string;
  actionLabel: string;
  preview: DryRun<Outcome>;
  mutation: { isPending: boolean; isSuccess: boolean; error: RequestError | null };
  onConfirm(): void;
  onClose(): void;
  /** Says what the dry run found. */
  children(outcome: Outcome): ReactNode;
}

/** For a call that loses something. It can be made only once its dry run is on show. */
export function ConfirmDialog<Outcome>(props: ConfirmDialogProps<Outcome>): ReactNode {
  const { actionLabel, preview, mutation, onConfirm, children, ...dialog } = props;
  const isBusy = mutation.isPending || mutation.isSuccess;
  const error = isBusy ? null : (mutation.error ?? preview.error);
  return (
    <FormDialog
      {...dialog}
      className="max-w-lg"
      onSubmit={onConfirm}
      action={
        <Button type="submit" tone="danger" busy={isBusy} disabled={!preview.current}>
          {actionLabel}
        </Button>
      }
    >
      {preview.outcome ? (
        <Notice tone="warning">{children(preview.outcome)}</Notice>
      ) : (
        !error && <Skeleton className="h-10.5" />
      )}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

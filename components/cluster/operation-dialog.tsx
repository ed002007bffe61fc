import type { ReactNode } from "react";
import type { Operation } from "@/engine/admin/types";
import type { ApiCall } from "../data/api-call";
import { useCall } from "../data/dry-run";
import { countOf, formatBytes } from "../format/units";
import { Warnings } from "../settings/consequences";
import { Button } from "../ui/button";
import { useTypedWord } from "../ui/confirm-dialog";
import { FormDialog } from "../ui/dialog";
import { Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

interface OperationDialogProps<Outcome> {
  title: string;
  description: string;
  action: string;
  /** A word to type, for what cannot be undone. */
  confirmation?: string;
  /** Undefined while the form is incomplete. */
  call: ApiCall<Outcome> | undefined;
  preview(outcome: Outcome): ReactNode;
  /** Whether there is nothing to do. */
  isIdle?(outcome: Outcome): boolean;
  onClose(): void;
  children?: ReactNode;
}

/** Runs the call as a dry run first. The button stays off until its result is on screen. */
export function OperationDialog<Outcome extends { warnings: string[] }>(
  props: OperationDialogProps<Outcome>,
): ReactNode {
  const { title, description, action, confirmation, call, preview, isIdle, onClose, children } = props;
  const { isTyped, field } = useTypedWord(confirmation);
  const { outcome, current, error, isBusy, send } = useCall(call, onClose);
  const ready = current && outcome && !isIdle?.(outcome) && isTyped;

  return (
    <FormDialog
      title={title}
      description={description}
      className="max-w-lg"
      onClose={onClose}
      curl={call}
      onSubmit={send}
      action={
        <Button type="submit" tone={confirmation ? "danger" : "primary"} busy={isBusy} disabled={!ready}>
          {action}
        </Button>
      }
    >
      {children}
      {outcome && preview(outcome)}
      {outcome && <Warnings outcome={outcome} />}
      {!outcome && !error && call && <Skeleton className="h-10.5" />}
      <ErrorNotice error={error} />
      {field}
    </FormDialog>
  );
}

export const changesNothing = ({ groups }: Operation): boolean => groups === 0;

export function previewOperation({ groups, bytes }: Operation): ReactNode {
  if (groups === 0) return <Notice tone="good">No replica group needs to change.</Notice>;
  return (
    <Notice tone="info">
      This changes <strong className="font-semibold">{countOf(groups, "replica group")}</strong>, and copies{" "}
      {bytes > 0 ? `about ${formatBytes(bytes)}` : "no messages"}.
    </Notice>
  );
}

import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Operation } from "@/engine/admin/types";
import { usePreview } from "../data/dry-run";
import { countOf, formatBytes } from "../format/units";
import { Warnings } from "../settings/consequences";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, Input } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

interface OperationDialogProps<Request, Outcome> {
  title: string;
  description: string;
  action: string;
  /** A word to type, for what cannot be undone. */
  confirmation?: string;
  /** Undefined while the form is incomplete. */
  request: Request | undefined;
  call(request: Request & { dryRun?: boolean }): Promise<Outcome>;
  preview(outcome: Outcome): ReactNode;
  /** Whether there is nothing to do. */
  isIdle?(outcome: Outcome): boolean;
  onClose(): void;
  children?: ReactNode;
}

/** Runs the call as a dry run first. The button stays off until its result is on screen. */
export function OperationDialog<Request extends object, Outcome extends { warnings: string[] }>(
  props: OperationDialogProps<Request, Outcome>,
): ReactNode {
  const { title, description, action, confirmation, request, call, preview, isIdle, onClose, children } =
    props;
  const [typed, setTyped] = useState("");
  const run = useMutation({ mutationFn: call, onSuccess: onClose });
  const running = run.isPending || run.isSuccess;
  const { outcome, current, ...dryRun } = usePreview(title, request, call);
  const error = running ? null : (dryRun.error ?? run.error);
  const ready = current && outcome && !isIdle?.(outcome) && typed === (confirmation ?? "");

  return (
    <FormDialog
      title={title}
      description={description}
      className="max-w-lg"
      onClose={onClose}
      onSubmit={() => request && run.mutate(request)}
      action={
        <Button type="submit" tone={confirmation ? "danger" : "primary"} busy={running} disabled={!ready}>
          {action}
        </Button>
      }
    >
      {children}
      {outcome && preview(outcome)}
      {outcome && <Warnings outcome={outcome} />}
      {!outcome && !error && request && <Skeleton className="h-10.5" />}
      <ErrorNotice error={error} />
      {confirmation && (
        <Field label={`Type “${confirmation}” to confirm`}>
          <Input value={typed} onChange={(event) => setTyped(event.target.value)} />
        </Field>
      )}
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

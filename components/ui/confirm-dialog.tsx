import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ApiCall } from "../data/api-call";
import { useCall } from "../data/dry-run";
import { Button } from "./button";
import { FormDialog } from "./dialog";
import { Field, Input } from "./field";
import { Notice } from "./notice";
import { ErrorNotice, Skeleton } from "./states";

/** For what cannot be undone. A fixed word, since a name may hold characters that no keyboard has. */
export function useTypedWord(word: string | undefined): { isTyped: boolean; field: ReactNode } {
  const [typed, setTyped] = useState("");
  return {
    isTyped: typed === (word ?? ""),
    field: word && (
      <Field label={`Type “${word}” to confirm`}>
        <Input value={typed} onChange={(event) => setTyped(event.target.value)} />
      </Field>
    ),
  };
}

export interface ConfirmDialogProps<Outcome> {
  title: string;
  description?: string;
  action: string;
  call: ApiCall<Outcome>;
  /** The dry run is made again when this changes. */
  previewKey?: string | number;
  /** It loses nothing, so it is not shown as a danger. */
  isHarmless?: boolean;
  /** In place of `onClose`, once the call has succeeded. */
  onDone?(): void;
  onClose(): void;
  /** Says what the dry run found. */
  children(outcome: Outcome): ReactNode;
}

/** For a call that loses something. It can be made only once its dry run is on show. */
export function ConfirmDialog<Outcome>(props: ConfirmDialogProps<Outcome>): ReactNode {
  const { action, call, previewKey, isHarmless, onDone = props.onClose, children, ...dialog } = props;
  const { outcome, current, error, isBusy, send } = useCall(call, onDone, previewKey);
  return (
    <FormDialog
      {...dialog}
      className="max-w-lg"
      curl={call}
      onSubmit={send}
      action={
        <Button type="submit" tone={isHarmless ? "primary" : "danger"} busy={isBusy} disabled={!current}>
          {action}
        </Button>
      }
    >
      {outcome ? (
        <Notice tone={isHarmless ? "info" : "warning"}>{children(outcome)}</Notice>
      ) : (
        !error && <Skeleton className="h-10.5" />
      )}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

/** For a row of a table. */
export function DeleteButton<Outcome>({
  label,
  ...dialog
}: Omit<ConfirmDialogProps<Outcome>, "onClose"> & { label: string }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button
        tone="quiet"
        size="icon"
        className="ml-auto flex"
        aria-label={label}
        onClick={() => setAsking(true)}
      >
        <Trash2 />
      </Button>
      {isAsking && <ConfirmDialog {...dialog} onClose={() => setAsking(false)} />}
    </>
  );
}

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

export interface PreviewDialogProps<Outcome> {
  title: string;
  description?: string;
  action: string;
  /** Undefined while the form is incomplete. */
  call: ApiCall<Outcome> | undefined;
  /** The dry run is made again when this changes. */
  previewKey?: string | number;
  /** It loses nothing, so it is not shown as a danger. */
  isHarmless?: boolean;
  /** A word to type, for what cannot be undone. */
  confirmation?: string;
  /** Shows what the dry run found. */
  preview(outcome: Outcome): ReactNode;
  /** Whether there is nothing to do. */
  isIdle?(outcome: Outcome): boolean;
  /** In place of `onClose`, once the call has succeeded. */
  onDone?(): void;
  onClose(): void;
  /** The form's fields. */
  children?: ReactNode;
}

/** Its call can be made only once the dry run is on show. */
export function PreviewDialog<Outcome>(props: PreviewDialogProps<Outcome>): ReactNode {
  const { title, description, call, isHarmless, onClose, onDone = onClose } = props;
  const { isTyped, field } = useTypedWord(props.confirmation);
  const { outcome, current, error, isBusy, send } = useCall(call, onDone, props.previewKey);
  const isReady = current && outcome && !props.isIdle?.(outcome) && isTyped;

  return (
    <FormDialog
      title={title}
      description={description}
      className="max-w-lg"
      curl={call}
      onClose={onClose}
      onSubmit={send}
      action={
        <Button type="submit" tone={isHarmless ? "primary" : "danger"} busy={isBusy} disabled={!isReady}>
          {props.action}
        </Button>
      }
    >
      {props.children}
      {outcome ? props.preview(outcome) : call && !error && <Skeleton className="h-10.5" />}
      <ErrorNotice error={error} />
      {field}
    </FormDialog>
  );
}

export interface ConfirmDialogProps<Outcome>
  extends Omit<PreviewDialogProps<Outcome>, "preview" | "children"> {
  children(outcome: Outcome): ReactNode;
}

/** For a call whose dry run is told in a sentence or two. */
export function ConfirmDialog<Outcome>({ children, ...dialog }: ConfirmDialogProps<Outcome>): ReactNode {
  const tone = dialog.isHarmless ? "info" : "warning";
  return (
    <PreviewDialog {...dialog} preview={(outcome) => <Notice tone={tone}>{children(outcome)}</Notice>} />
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

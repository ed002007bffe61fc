import { useMutation } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { usePreview } from "../data/dry-run";
import { Button } from "../ui/button";
import { ConfirmDialog } from "../ui/confirm-dialog";

interface DeletionProps<Input, Outcome> {
  title: string;
  action: string;
  input: Input;
  call(input: Input & { dryRun?: true }): Promise<Outcome>;
  /** Says what the dry run found. */
  children(outcome: Outcome): ReactNode;
}

export function DeletionDialog<Input extends object, Outcome>(
  props: DeletionProps<Input, Outcome> & { onClose(): void },
): ReactNode {
  const { action, input, call, ...dialog } = props;
  const remove = useMutation({ mutationFn: () => call(input), onSuccess: dialog.onClose });
  const preview = usePreview(action, input, call);
  return (
    <ConfirmDialog
      {...dialog}
      actionLabel={action}
      preview={preview}
      mutation={remove}
      onConfirm={() => remove.mutate()}
    />
  );
}

/** For a row of a table. */
export function DeletionButton<Input extends object, Outcome>({
  label,
  ...dialog
}: DeletionProps<Input, Outcome> & { label: string }): ReactNode {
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
      {isAsking && <DeletionDialog {...dialog} onClose={() => setAsking(false)} />}
    </>
  );
}

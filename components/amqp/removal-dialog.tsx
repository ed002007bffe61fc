import { useMutation } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { AmqpRemoval } from "@/engine/admin/types";
import { usePreview } from "../data/dry-run";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { ConfirmDialog } from "../ui/confirm-dialog";
import { Notice } from "../ui/notice";

export function Cautions({ warnings = [] }: { warnings: readonly string[] | undefined }): ReactNode {
  return warnings.map((warning) => (
    <Notice key={warning} tone="warning">
      {warning}
    </Notice>
  ));
}

/** Such as "2 queues and 1 binding", from counts that are named in the plural. */
export function listCounts(counts: Readonly<Record<string, number>>): string {
  const parts = Object.entries(counts).flatMap(([plural, count]) =>
    count > 0 ? countOf(count, plural === "vhosts" ? "virtual host" : plural.slice(0, -1)) : [],
  );
  return new Intl.ListFormat("en-GB").format(parts) || "nothing";
}

interface RemovalDialogProps<Input> {
  title: string;
  action: string;
  input: Input;
  call(input: Input & { dryRun?: true }): Promise<AmqpRemoval>;
  onRemoved(): void;
  onClose(): void;
}

/** Shows what a call would remove, and then makes it. */
export function RemovalDialog<Input extends object>(props: RemovalDialogProps<Input>): ReactNode {
  const { title, action, input, call, onRemoved, onClose } = props;
  const remove = useMutation({ mutationFn: () => call(input), onSuccess: onRemoved });
  const preview = usePreview(action, input, call);
  return (
    <ConfirmDialog
      title={title}
      actionLabel={action}
      preview={preview}
      mutation={remove}
      onConfirm={() => remove.mutate()}
      onClose={onClose}
    >
      {({ removes, warnings }) => [`This removes ${listCounts(removes)}.`, ...warnings].join("\n")}
    </ConfirmDialog>
  );
}

/** For a row of a table. */
export function RemoveButton<Input extends object>({
  label,
  ...dialog
}: Omit<RemovalDialogProps<Input>, "onRemoved" | "onClose"> & { label: string }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const close = (): void => setAsking(false);
  return (
    <>
      <Button tone="quiet" size="icon" aria-label={label} onClick={() => setAsking(true)}>
        <Trash2 />
      </Button>
      {isAsking && <RemovalDialog {...dialog} onRemoved={close} onClose={close} />}
    </>
  );
}

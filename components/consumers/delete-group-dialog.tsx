import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import type { ConsumerGroupView } from "@/engine/admin/types";
import { usePreview } from "../data/dry-run";
import { api, trpc } from "../data/trpc";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

export function DeleteGroupDialog({
  group,
  onClose,
}: {
  group: ConsumerGroupView;
  onClose(): void;
}): ReactNode {
  const { id, memberCount } = group;
  const router = useRouter();
  const remove = useMutation(
    trpc.groups.delete.mutationOptions({ onSuccess: () => router.push("/consumers") }),
  );
  const deleting = remove.isPending || remove.isSuccess;
  const preview = usePreview(`delete group ${memberCount}`, { id }, (input) =>
    api.groups.delete.mutate(input),
  );
  const error = deleting ? null : (remove.error ?? preview.error);

  return (
    <FormDialog
      title={`Delete ${id}?`}
      description="No message is deleted."
      className="max-w-lg"
      onClose={onClose}
      onSubmit={() => remove.mutate({ id })}
      action={
        <Button type="submit" tone="danger" busy={deleting} disabled={!preview.current}>
          Delete group
        </Button>
      }
    >
      {preview.outcome ? (
        <Notice tone="warning">
          Its {countOf(preview.outcome.removes.offsets, "offset")} will be gone. A consumer that comes back
          starts where its auto.offset.reset says.
        </Notice>
      ) : (
        !error && <Skeleton className="h-10.5" />
      )}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

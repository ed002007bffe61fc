import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import type { ConsumerGroupView } from "@/engine/admin/types";
import { usePreview } from "../data/dry-run";
import { api, trpc } from "../data/trpc";
import { countOf } from "../format/units";
import { ConfirmDialog } from "../ui/confirm-dialog";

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
  const preview = usePreview(`delete group ${memberCount}`, { id }, (input) =>
    api.groups.delete.mutate(input),
  );

  return (
    <ConfirmDialog
      title={`Delete ${id}?`}
      description="No message is deleted."
      actionLabel="Delete group"
      preview={preview}
      mutation={remove}
      onConfirm={() => remove.mutate({ id })}
      onClose={onClose}
    >
      {({ removes }) =>
        `Its ${countOf(removes.offsets, "offset")} will be gone. A consumer that comes back starts where its auto.offset.reset says.`
      }
    </ConfirmDialog>
  );
}

import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import type { ConsumerGroupView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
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
  return (
    <ConfirmDialog
      title={`Delete ${id}?`}
      description="No message is deleted."
      action="Delete group"
      call={apiCall("groups.delete", { id })}
      previewKey={memberCount}
      onDone={() => router.push("/consumers")}
      onClose={onClose}
    >
      {({ removes }) =>
        `Its ${countOf(removes.offsets, "offset")} will be gone. A consumer that comes back starts where its auto.offset.reset says.`
      }
    </ConfirmDialog>
  );
}

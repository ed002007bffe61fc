import { RotateCcw, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type ConsumerGroupSummary, type ResetOutcome, sumOf } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { countOf } from "../format/units";
import { BulkDialog } from "../ui/bulk-dialog";
import { Segmented } from "../ui/choice";
import type { Bulk, BulkProps } from "../ui/selection";

function describeReset(outcomes: readonly ResetOutcome[]): string {
  const count = (field: "skipped" | "replayed"): string =>
    countOf(
      sumOf(outcomes, (outcome) => outcome[field]),
      "message",
    );
  return `${count("skipped")} will be skipped, and ${count("replayed")} read again.`;
}

function Reset(props: BulkProps<ConsumerGroupSummary>): ReactNode {
  const [to, setTo] = useState<"earliest" | "latest">("earliest");
  return (
    <BulkDialog
      {...props}
      verb="Reset"
      noun="group"
      description="In every topic that each has offsets in. A group's own page has finer choices."
      callOf={({ id }) => apiCall("groups.reset", { id, to })}
      describe={describeReset}
    >
      <Segmented<typeof to>
        label="Read next"
        value={to}
        options={[
          ["earliest", "From the start"],
          ["latest", "From the end"],
        ]}
        onChange={setTo}
      />
    </BulkDialog>
  );
}

function Delete(props: BulkProps<ConsumerGroupSummary>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Delete"
      noun="group"
      description="No message is deleted. A consumer that comes back starts where its auto.offset.reset says."
      callOf={({ id }) => apiCall("groups.delete", { id })}
      describe={(outcomes) => {
        const offsets = sumOf(outcomes, ({ removes }) => removes.offsets);
        return `This removes ${countOf(offsets, "offset")}.`;
      }}
    />
  );
}

export const GROUP_BULK: Bulk<ConsumerGroupSummary> = {
  nameOf: ({ id }) => id,
  actions: [
    { label: "Reset offsets", Icon: RotateCcw, Dialog: Reset },
    { label: "Delete", Icon: Trash2, Dialog: Delete },
  ],
};

import { HardDrive, Timer, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { sumOf, type TopicOutcome, type TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { countOf, formatBytes } from "../format/units";
import { SettingFields } from "../settings/setting-fields";
import { EngineChoice, type EngineRequest } from "../storage/engine-choice";
import { BulkDialog } from "../ui/bulk-dialog";
import type { Bulk, BulkProps } from "../ui/selection";

function describeLoss(outcomes: readonly TopicOutcome[]): string {
  const messages = sumOf(outcomes, ({ removes }) => removes.messages);
  if (messages === 0) return "No stored message is removed now.";
  const bound = outcomes.some(({ messagesEstimated }) => messagesEstimated) ? "up to " : "";
  const bytes = formatBytes(sumOf(outcomes, ({ removes }) => removes.bytes));
  return `This removes ${bound}${countOf(messages, "message")} (${bytes}).`;
}

function SetRetention(props: BulkProps<TopicView>): ReactNode {
  const first = props.rows[0] as TopicView;
  const [retentionMs, setRetentionMs] = useState(first.retentionMs);
  return (
    <BulkDialog
      {...props}
      verb="Set the retention of"
      noun="topic"
      description="What it removes cannot be brought back."
      callOf={
        Number.isNaN(retentionMs) ? undefined : ({ name }) => apiCall("topics.update", { name, retentionMs })
      }
      describe={describeLoss}
    >
      <SettingFields
        names={["retentionMs"]}
        topic={first}
        draft={{ retentionMs }}
        onChange={(changes) => setRetentionMs(changes.retentionMs as number)}
      />
    </BulkDialog>
  );
}

function SwitchEngine(props: BulkProps<TopicView>): ReactNode {
  const [engine, setEngine] = useState<EngineRequest>("segment");
  return (
    <BulkDialog
      {...props}
      verb="Switch"
      noun="topic"
      description="Stored messages stay where they are, and clients notice nothing."
      callOf={({ name }) => apiCall("topics.setStorage", { name, engine })}
      describe={(outcomes) =>
        `New messages go to ${[...new Set(outcomes.map(({ storage }) => storage.engine))].join(" or ")}.`
      }
    >
      <EngineChoice value={engine} onChange={setEngine} />
    </BulkDialog>
  );
}

function Delete(props: BulkProps<TopicView>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Delete"
      noun="topic"
      description="They and their messages cannot be brought back."
      confirmation="delete"
      callOf={({ name }) => apiCall("topics.delete", { name })}
      describe={describeLoss}
    />
  );
}

export const TOPIC_BULK: Bulk<TopicView> = {
  nameOf: ({ name }) => name,
  actions: [
    { label: "Retention", Icon: Timer, Dialog: SetRetention },
    { label: "Engine", Icon: HardDrive, Dialog: SwitchEngine },
    { label: "Delete", Icon: Trash2, Dialog: Delete },
  ],
};

import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { apiCall } from "../data/api-call";
import { SESSIONS_PATH } from "../data/paths";
import { countOf, formatBytes } from "../format/units";
import { ConfirmDialog } from "../ui/confirm-dialog";

export function DeleteSessionDialog({ clientId, onClose }: { clientId: string; onClose(): void }): ReactNode {
  const router = useRouter();
  return (
    <ConfirmDialog
      title={`Delete the session of ${clientId}?`}
      description="The topics keep their messages. The client starts afresh when it connects again."
      action="Delete session"
      call={apiCall("mqtt.deleteSession", { clientId })}
      onDone={() => router.push(SESSIONS_PATH)}
      onClose={onClose}
    >
      {({ removes: { subscriptions, messages }, disconnects, publishesWill }) => (
        <>
          Its {countOf(subscriptions, "subscription")} and{" "}
          {messages === null ? "undelivered messages" : countOf(messages, "undelivered message")} will be
          gone.
          {disconnects && " The client will be disconnected."}
          {publishesWill && " Its will is published."}
        </>
      )}
    </ConfirmDialog>
  );
}

export function DeleteRetainedDialog({ filter, onClose }: { filter: string; onClose(): void }): ReactNode {
  return (
    <ConfirmDialog
      title={`Delete what is retained for ${filter}?`}
      description="Subscribers are not told, and the topics keep their messages."
      action="Delete retained"
      call={apiCall("mqtt.deleteRetained", { filter })}
      onClose={onClose}
    >
      {({ removes }) =>
        `${countOf(removes.messages, "retained message")} (${formatBytes(removes.bytes)}) will be gone.`
      }
    </ConfirmDialog>
  );
}

import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { usePreview } from "../data/dry-run";
import { SESSIONS_PATH } from "../data/paths";
import { api, trpc } from "../data/trpc";
import { countOf, formatBytes } from "../format/units";
import { ConfirmDialog } from "../ui/confirm-dialog";

export function DeleteSessionDialog({ clientId, onClose }: { clientId: string; onClose(): void }): ReactNode {
  const router = useRouter();
  const remove = useMutation(
    trpc.mqtt.deleteSession.mutationOptions({ onSuccess: () => router.push(SESSIONS_PATH) }),
  );
  return (
    <ConfirmDialog
      title={`Delete the session of ${clientId}?`}
      description="The topics keep their messages. The client starts afresh when it connects again."
      actionLabel="Delete session"
      preview={usePreview("delete session", { clientId }, (input) => api.mqtt.deleteSession.mutate(input))}
      mutation={remove}
      onConfirm={() => remove.mutate({ clientId })}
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
  const remove = useMutation(trpc.mqtt.deleteRetained.mutationOptions({ onSuccess: onClose }));
  return (
    <ConfirmDialog
      title={`Delete what is retained for ${filter}?`}
      description="Subscribers are not told, and the topics keep their messages."
      actionLabel="Delete retained"
      preview={usePreview("delete retained", { filter }, (input) => api.mqtt.deleteRetained.mutate(input))}
      mutation={remove}
      onConfirm={() => remove.mutate({ filter })}
      onClose={onClose}
    >
      {({ removes }) =>
        `${countOf(removes.messages, "retained message")} (${formatBytes(removes.bytes)}) will be gone.`
      }
    </ConfirmDialog>
  );
}

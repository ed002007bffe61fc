import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import type { QueueMessage, QueueMessageRef, ResendOutcome, Standing } from "@/engine/admin/types";
import { FieldEditor } from "../amqp/field-editor";
import { AmqpLink } from "../amqp/links";
import { NameField } from "../amqp/name-field";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { attempt } from "../messages/draft";
import { ValueEditor } from "../messages/value-editor";
import { Button } from "../ui/button";
import { FormDialog, LoadingDialog } from "../ui/dialog";
import { Field, Fold, Input } from "../ui/field";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { editsBetween, type QueueDraft, queueDraftOf } from "./message-edits";
import { STANDING_LABELS } from "./standing";

const TITLE = "Edit and resend";
const PROPERTIES = [
  "content-type",
  "content-encoding",
  "message-id",
  "correlation-id",
  "reply-to",
  "type",
  "app-id",
  "expiration",
  "priority",
  "delivery-mode",
  "timestamp",
];

interface ResendProps {
  queueName: string;
  place: QueueMessageRef;
  onClose(): void;
}

function Receipt({
  outcome,
  vhost,
  source,
}: {
  outcome: ResendOutcome;
  vhost: string;
  source: string;
}): ReactNode {
  return (
    <>
      <Notice tone="good">
        Sent to <AmqpLink kind="queue" to={{ vhost, name: outcome.queue }} className="link underline" />.
        {outcome.removed && ` The original has left ${source}.`}
      </Notice>
      <Cautions warnings={outcome.warnings} />
    </>
  );
}

function ResendForm(props: ResendProps & { message: QueueMessage & { state: Standing } }): ReactNode {
  const { queueName, place, message, onClose } = props;
  const [initial] = useState(() => queueDraftOf(message));
  const [draft, setDraft] = useState(initial);
  const [to, setTo] = useState(message.death?.queue ?? queueName);
  const [keep, setKeep] = useState(message.state !== "ready");
  const edit = (changes: Partial<QueueDraft>): void => setDraft({ ...draft, ...changes });
  const { value: edits, error } = useMemo(
    () => attempt(() => editsBetween(initial, draft)),
    [initial, draft],
  );
  const request = edits && { ...place, to, edits, keep };
  const resend = useMutation(trpc.queues.resend.mutationOptions());
  return (
    <FormDialog
      title={TITLE}
      description="It keeps its exchange, routing key, properties and headers, but for what you change. A dead letter loses its history."
      className="max-w-2xl"
      closeLabel={resend.data ? "Done" : "Cancel"}
      curl={request && apiCall("queues.resend", request)}
      onClose={onClose}
      onSubmit={() => request && resend.mutate(request)}
      action={
        !resend.data && (
          <Button type="submit" tone="primary" needs="operate" busy={resend.isPending} disabled={!request}>
            Resend
          </Button>
        )
      }
    >
      {resend.data ? (
        <Receipt outcome={resend.data} vhost={place.vhost} source={queueName} />
      ) : (
        <>
          {message.state !== "ready" && (
            <Notice tone="warning">
              The original is not waiting in {queueName} ({STANDING_LABELS[message.state].toLowerCase()}), so
              this sends a copy, and the work may be done twice.
            </Notice>
          )}
          <ValueEditor
            value={draft.value}
            contentType={draft.properties["content-type"]}
            onChange={(value) => edit({ value })}
          />
          <FieldEditor noun="Header" rows={draft.headers} onChange={(headers) => edit({ headers })} />
          <Fold title="Properties">
            <div className="grid grid-cols-2 gap-3 sm:grid-cols-3">
              {PROPERTIES.map((name) => (
                <Field key={name} label={name}>
                  <Input
                    className="font-mono text-xs"
                    value={draft.properties[name] ?? ""}
                    onChange={({ target }) =>
                      edit({ properties: { ...draft.properties, [name]: target.value } })
                    }
                  />
                </Field>
              ))}
            </div>
          </Fold>
          <NameField
            required
            label="To the queue"
            hint="It alone gets the message, whatever else its exchange feeds."
            kind="queue"
            vhost={place.vhost}
            value={to}
            onChange={setTo}
          />
          <label className="flex w-fit items-center gap-2">
            <input
              type="checkbox"
              className="accent-accent"
              checked={!keep}
              onChange={({ target }) => setKeep(!target.checked)}
            />
            <span className="wrap-anywhere">Take the original out of {queueName} once this is stored</span>
          </label>
          <ErrorNotice error={error ?? resend.error} />
        </>
      )}
    </FormDialog>
  );
}

/** Reads the message whole first: the one on screen may have been cut. */
export function QueueResendDialog(props: ResendProps): ReactNode {
  const query = useQuery(trpc.queues.message.queryOptions(props.place, { gcTime: 0, staleTime: "static" }));
  if (query.data) return <ResendForm {...props} message={query.data} />;
  return <LoadingDialog title={TITLE} query={query} onClose={props.onClose} />;
}

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { TopicSchema } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { useCall } from "../data/dry-run";
import { trpc } from "../data/trpc";
import { FORMAT_LABELS } from "../format/payloads/views";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { ConfirmDialog } from "../ui/confirm-dialog";
import { FormDialog, LoadingDialog } from "../ui/dialog";
import { Field, FileInput, Input, TextArea } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

const TITLE = "Schema";
/** Enough for the broker to refuse a longer file by its size. */
const MAX_READ_BYTES = 256 * 1024;
const EXAMPLES = {
  avro: '{ "type": "record", "name": "Order", "fields": [{ "name": "id", "type": "long" }] }',
  protobuf: 'syntax = "proto3";\nmessage Order { int64 id = 1; }',
};

interface SchemaDialogProps {
  name: string;
  onClose(): void;
}

function formatOf(text: string): TopicSchema["format"] | undefined {
  if (/^\s*[[{]/.test(text)) return "avro";
  return /^\s*(syntax|edition|package|message)\s/m.test(text) ? "protobuf" : undefined;
}

function SchemaForm({
  name,
  stored,
  onClose,
}: SchemaDialogProps & { stored: TopicSchema | null }): ReactNode {
  const [draft, setDraft] = useState<TopicSchema>(stored ?? { format: "avro", text: "" });
  const [isRemoving, setRemoving] = useState(false);
  const { format, text } = draft;
  const messageType = (format === "protobuf" && draft.messageType?.trim()) || undefined;
  const call = text.trim() === "" ? undefined : apiCall("schemas.set", { name, format, text, messageType });
  const { current, error, isBusy, send } = useCall(call, onClose);
  const editText = (next: string): void =>
    setDraft({ ...draft, text: next, format: formatOf(next) ?? format });

  if (isRemoving) {
    return (
      <ConfirmDialog
        title={`Remove the schema of ${name}?`}
        action="Remove schema"
        call={apiCall("schemas.delete", { name })}
        onDone={onClose}
        onClose={() => setRemoving(false)}
      >
        {() => "Its text is not kept. The messages stay as they are, and are shown undecoded."}
      </ConfirmDialog>
    );
  }
  return (
    <FormDialog
      title={TITLE}
      description={`The values of ${name} are shown by it, with or without Confluent's framing. No message is refused for not fitting it.`}
      className="max-w-2xl"
      curl={call}
      onClose={onClose}
      onSubmit={send}
      action={
        <>
          {stored && (
            <Button needs="operate" className="text-danger" onClick={() => setRemoving(true)}>
              Remove…
            </Button>
          )}
          <Button type="submit" tone="primary" needs="operate" busy={isBusy} disabled={!current}>
            Save schema
          </Button>
        </>
      }
    >
      <Field label="Definition" hint="Paste an .avsc or .proto file, or choose one below.">
        <TextArea
          rows={12}
          placeholder={EXAMPLES[format]}
          value={text}
          onChange={({ target }) => editText(target.value)}
        />
      </Field>
      <div className="flex flex-wrap items-center gap-2">
        <Segmented
          label="Format"
          value={format}
          options={[
            ["avro", "Avro"],
            ["protobuf", "Protobuf"],
          ]}
          onChange={(next) => setDraft({ ...draft, format: next })}
        />
        <div className="min-w-0 flex-1 basis-48 text-xs">
          <FileInput
            aria-label="Schema file"
            onChange={async ({ target }) =>
              editText((await target.files?.[0]?.slice(0, MAX_READ_BYTES).text()) ?? text)
            }
          />
        </div>
      </div>
      {format === "protobuf" && (
        <Field
          label="Message type"
          hint="Optional. Without it, the one that a Confluent frame names, or else the first."
        >
          <Input
            className="font-mono text-xs"
            value={draft.messageType ?? ""}
            onChange={({ target }) => setDraft({ ...draft, messageType: target.value })}
          />
        </Field>
      )}
      {current && !error && <Notice tone="good">A valid {FORMAT_LABELS[format]} schema.</Notice>}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

export function SchemaDialog({ name, onClose }: SchemaDialogProps): ReactNode {
  const query = useQuery(trpc.schemas.get.queryOptions({ name }));
  if (query.data) return <SchemaForm name={name} stored={query.data.schema} onClose={onClose} />;
  return <LoadingDialog title={TITLE} query={query} onClose={onClose} />;
}

import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { PublishResult, TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { PartitionSelect } from "../topic/partition-select";
import { Button } from "../ui/button";
import { Dialog, FormDialog } from "../ui/dialog";
import { Field, Input, Select, TextArea } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice, Loaded } from "../ui/states";
import { type Draft, draftOf, messageOf } from "./draft";
import { HeaderEditor } from "./header-editor";
import { type MessageRef, readMessage } from "./read-message";

const RESEND_TITLE = "Edit and resend";

interface PublishOptions {
  topic: TopicView;
  onClose(): void;
}

function Receipt({ result }: { result: PublishResult }): ReactNode {
  return result.count > 0 ? (
    <Notice tone="good">
      Stored at offset {result.baseOffset} of partition {result.partition}.
    </Notice>
  ) : (
    <Notice tone="warning">
      Not stored: its id was seen within the topic's duplicate window. Change the id to send it again.
    </Notice>
  );
}

export function PublishDialog(
  props: PublishOptions & { initial: Draft; title?: string; onPublished?(): void },
): ReactNode {
  const { topic, initial, title = "Publish a message", onClose, onPublished } = props;
  const [draft, setDraft] = useState(initial);
  const publish = useMutation(trpc.messages.publish.mutationOptions({ onSuccess: () => onPublished?.() }));
  const request = { name: topic.name, partition: draft.partition, messages: [messageOf(draft)] };
  const edit = (changes: Partial<Draft>): void => setDraft({ ...draft, ...changes });

  /** A resent message keeps its partition until its key changes: the new key may belong to another. */
  function editKey(key: string | null): void {
    edit(initial.key !== null && draft.key === initial.key ? { key, partition: undefined } : { key });
  }

  return (
    <FormDialog
      title={title}
      description={`To ${topic.name}`}
      className="max-w-2xl"
      closeLabel={publish.isSuccess ? "Done" : "Cancel"}
      onClose={onClose}
      curl={apiCall("messages.publish", request)}
      onSubmit={() => publish.mutate(request)}
      action={
        <Button type="submit" tone="primary" busy={publish.isPending}>
          Publish
        </Button>
      }
    >
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-[1fr_9rem_7rem]">
        <Field
          label="Key"
          hint="Optional. One key always goes to one partition."
          className="max-sm:col-span-2"
        >
          <Input
            className="font-mono text-xs"
            value={draft.key ?? ""}
            onChange={(event) => editKey(event.target.value || null)}
          />
        </Field>
        <Field label="Partition">
          <PartitionSelect
            topic={topic}
            noneLabel="Automatic"
            value={draft.partition}
            onChange={(partition) => edit({ partition })}
          />
        </Field>
        <Field label="Encoding" hint="Of key and value.">
          <Select
            value={draft.encoding}
            options={[
              ["utf8", "Text"],
              ["base64", "Base64"],
            ]}
            onChange={(encoding) => edit({ encoding })}
          />
        </Field>
      </div>
      <Field label="Value">
        <TextArea
          rows={8}
          disabled={draft.tombstone}
          value={draft.value}
          onChange={(event) => edit({ value: event.target.value })}
        />
        <label className="flex w-fit items-center gap-2 text-muted text-xs">
          <input
            type="checkbox"
            className="accent-accent"
            checked={draft.tombstone}
            onChange={(event) => edit({ tombstone: event.target.checked })}
          />
          Send a tombstone, which deletes its key from a compacted topic
        </label>
      </Field>
      <HeaderEditor headers={draft.headers} onChange={(headers) => edit({ headers })} />
      <ErrorNotice error={publish.error} />
      {publish.data && <Receipt result={publish.data} />}
    </FormDialog>
  );
}

/** Reads the message whole first: the one on screen may have been cut. */
export function ResendDialog({ place, ...options }: PublishOptions & { place: MessageRef }): ReactNode {
  const query = useQuery({
    queryKey: ["message", place],
    queryFn: () => readMessage(place),
    gcTime: 0,
    staleTime: "static",
  });
  if (query.data) return <PublishDialog {...options} title={RESEND_TITLE} initial={draftOf(query.data)} />;
  return (
    <Dialog title={RESEND_TITLE} className="max-w-2xl" onClose={options.onClose}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}

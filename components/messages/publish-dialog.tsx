import { useMutation, useQuery } from "@tanstack/react-query";
import Link from "next/link";
import { type ReactNode, useMemo, useState } from "react";
import type { MessageRef, PublishResult, TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { topicPath } from "../data/paths";
import { trpc } from "../data/trpc";
import { PartitionSelect } from "../topic/partition-select";
import { Button } from "../ui/button";
import { FormDialog, LoadingDialog } from "../ui/dialog";
import { Field, Input, Select } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { attempt, type Draft, draftOf, messageOf, type Notation } from "./draft";
import { HeaderEditor } from "./header-editor";
import { contentTypeIn } from "./payload-format";
import { TopicField } from "./topic-field";
import { ValueEditor } from "./value-editor";

const RESEND_TITLE = "Edit and resend";

interface PublishOptions {
  topic: TopicView;
  onClose(): void;
}

function Receipt({ name, result }: { name: string; result: PublishResult }): ReactNode {
  const { count, baseOffset, partition } = result;
  return count > 0 ? (
    <Notice tone="good">
      Stored at offset {baseOffset} of partition {partition}.{" "}
      <Link
        href={topicPath(name, { partition, message: baseOffset })}
        prefetch={false}
        className="link underline"
      >
        Open it
      </Link>
    </Notice>
  ) : (
    <Notice tone="warning">
      Not stored: its id was seen within the topic's duplicate window. Change the id to send it again.
    </Notice>
  );
}

export function PublishDialog(
  props: PublishOptions & { initial: Draft; isResend?: boolean; onPublished?(): void },
): ReactNode {
  const { topic, initial, isResend, onClose, onPublished } = props;
  const [draft, setDraft] = useState(initial);
  const [name, setName] = useState(topic.name);
  const [keyNotation, setKeyNotation] = useState(initial.key?.notation ?? "utf8");
  const publish = useMutation(trpc.messages.publish.mutationOptions({ onSuccess: () => onPublished?.() }));
  const edit = (changes: Partial<Draft>): void => setDraft({ ...draft, ...changes });
  const isOwnTopic = name === topic.name;
  const { value: message, error } = useMemo(() => attempt(() => messageOf(draft)), [draft]);
  const request = message && {
    name,
    partition: isOwnTopic ? draft.partition : undefined,
    messages: [message],
  };

  // The answer comes sooner than the second half of a double click.
  const isResent =
    isResend &&
    publish.isSuccess &&
    publish.variables.messages[0] === message &&
    publish.variables.name === name;

  /** A resent message keeps its partition until its key changes: the new key may belong to another. */
  function editKey(text: string, notation: Notation): void {
    const key = text === "" ? null : { text, notation };
    setKeyNotation(notation);
    edit(initial.key !== null && draft.key === initial.key ? { key, partition: undefined } : { key });
  }

  return (
    <FormDialog
      title={isResend ? RESEND_TITLE : "Publish a message"}
      description={isResend ? "It is sent as a new message. The original stays in its place." : `To ${name}`}
      className="max-w-2xl"
      closeLabel={publish.isSuccess ? "Done" : "Cancel"}
      curl={request && apiCall("messages.publish", request)}
      onClose={onClose}
      onSubmit={() => request && publish.mutate(request)}
      action={
        <Button
          type="submit"
          tone="primary"
          needs="write"
          busy={publish.isPending}
          disabled={!request || isResent}
        >
          Publish
        </Button>
      }
    >
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-[1fr_7rem_9rem]">
        <Field
          label="Key"
          hint="Optional. One key always goes to one partition."
          className="max-sm:col-span-2"
        >
          <Input
            className="font-mono text-xs"
            value={draft.key?.text ?? ""}
            onChange={(event) => editKey(event.target.value, keyNotation)}
          />
        </Field>
        <Field label="Key is in">
          <Select<Notation>
            value={keyNotation}
            options={[
              ["utf8", "Text"],
              ["hex", "Hex"],
              ["base64", "Base64"],
            ]}
            onChange={(notation) => editKey(draft.key?.text ?? "", notation)}
          />
        </Field>
        {isOwnTopic && (
          <Field label="Partition">
            <PartitionSelect
              topic={topic}
              noneLabel="Automatic"
              value={draft.partition}
              onChange={(partition) => edit({ partition })}
            />
          </Field>
        )}
      </div>
      <ValueEditor
        value={draft.value}
        contentType={contentTypeIn(draft.headers)}
        disabled={draft.tombstone}
        onChange={(value) => edit({ value })}
      />
      <label className="-mt-2 flex w-fit items-center gap-2 text-muted text-xs">
        <input
          type="checkbox"
          className="accent-accent"
          checked={draft.tombstone}
          onChange={(event) => edit({ tombstone: event.target.checked })}
        />
        Send a tombstone, which deletes its key from a compacted topic
      </label>
      <HeaderEditor headers={draft.headers} onChange={(headers) => edit({ headers })} />
      {isResend && (
        <TopicField
          value={name}
          hint="From a dead-letter topic, name the one it came from."
          onChange={setName}
        />
      )}
      <ErrorNotice error={error ?? publish.error} />
      {publish.data && <Receipt name={publish.variables.name} result={publish.data} />}
    </FormDialog>
  );
}

/** Reads the message whole first: the one on screen may have been cut. */
export function ResendDialog({ place, ...options }: PublishOptions & { place: MessageRef }): ReactNode {
  const query = useQuery(trpc.messages.get.queryOptions(place, { gcTime: 0, staleTime: "static" }));
  const initial = useMemo(() => query.data && draftOf(query.data), [query.data]);
  if (initial) return <PublishDialog {...options} isResend initial={initial} />;
  return <LoadingDialog title={RESEND_TITLE} query={query} onClose={options.onClose} />;
}

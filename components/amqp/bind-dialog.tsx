import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { BindingFields } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { Field, Input } from "../ui/field";
import { ErrorNotice } from "../ui/states";
import { FieldEditor, type FieldRows, fieldsOf } from "./field-editor";
import { NameField } from "./name-field";

interface BindDialogProps {
  /** The end that the page is about. */
  given: Partial<BindingFields> & { vhost: string };
  onClose(): void;
}

export function BindDialog({ given, onClose }: BindDialogProps): ReactNode {
  const { vhost } = given;
  const blank = { source: "", destinationType: "queue", destination: "", routingKey: "" } as const;
  const [draft, setDraft] = useState({ ...blank, ...given });
  const [rows, setRows] = useState<FieldRows>([]);
  const request = { ...draft, arguments: fieldsOf(rows) };
  const bind = useMutation(trpc.bindings.create.mutationOptions({ onSuccess: onClose }));
  return (
    <FormDialog
      title="Add a binding"
      onClose={onClose}
      curl={apiCall("bindings.create", request)}
      onSubmit={() => bind.mutate(request)}
      action={
        <Button type="submit" tone="primary" busy={bind.isPending}>
          Bind
        </Button>
      }
    >
      {given.source === undefined ? (
        <NameField
          required
          label="From exchange"
          kind="exchange"
          vhost={vhost}
          value={draft.source}
          onChange={(source) => setDraft({ ...draft, source })}
        />
      ) : (
        <>
          <Segmented
            label="Kind of destination"
            value={draft.destinationType}
            options={[
              ["queue", "Queue"],
              ["exchange", "Exchange"],
            ]}
            onChange={(destinationType) => setDraft({ ...draft, destinationType })}
          />
          <NameField
            required
            label={`To ${draft.destinationType}`}
            kind={draft.destinationType}
            vhost={vhost}
            value={draft.destination}
            onChange={(destination) => setDraft({ ...draft, destination })}
          />
        </>
      )}
      <Field
        label="Binding key"
        hint="In a topic exchange, * stands for one word and # for any number. A headers exchange reads the arguments."
      >
        <Input
          value={draft.routingKey}
          onChange={(event) => setDraft({ ...draft, routingKey: event.target.value })}
        />
      </Field>
      <FieldEditor noun="Argument" rows={rows} onChange={setRows} />
      <ErrorNotice error={bind.error} />
    </FormDialog>
  );
}

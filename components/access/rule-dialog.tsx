import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { ACTIONS, type Action, type RuleView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Checkbox, Field, Input, optionsOf, Select, textOf } from "../ui/field";
import { ErrorNotice } from "../ui/states";
import { RESOURCE_LABELS, takesVhost } from "./parts";

const EFFECTS = { allow: "Allow", deny: "Deny" };
const ACTION_LABELS: Readonly<Record<Action, string>> = {
  read: "Read",
  write: "Write",
  manage: "Manage: create, change, purge, delete",
};

export function RuleDialog({ user = "", onClose }: { user?: string; onClose(): void }): ReactNode {
  const [draft, setDraft] = useState<Omit<RuleView, "id" | "createdAt">>({
    user,
    effect: "allow",
    resource: "topic",
    pattern: "",
    actions: ["read"],
    vhost: "/",
  });
  const create = useMutation(trpc.rules.create.mutationOptions({ onSuccess: onClose }));
  const hasVhost = takesVhost(draft.resource);
  const request = { ...draft, vhost: hasVhost ? draft.vhost : undefined };
  const setAction = (action: Action, isOn: boolean): void =>
    setDraft({
      ...draft,
      actions: ACTIONS.filter((each) => (each === action ? isOn : draft.actions.includes(each))),
    });
  return (
    <FormDialog
      title="Add rule"
      description="It holds on every protocol, and for open connections too."
      onClose={onClose}
      curl={apiCall("rules.create", request)}
      onSubmit={() => create.mutate(request)}
      action={
        <Button type="submit" tone="primary" busy={create.isPending}>
          Add
        </Button>
      }
    >
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="User" hint="A name, sensor-* for all that start so, or * for everyone.">
          <Input required {...textOf(draft, setDraft, "user")} />
        </Field>
        <Field label="Effect" hint="A deny beats every allow.">
          <Select
            value={draft.effect}
            options={optionsOf(EFFECTS)}
            onChange={(effect) => setDraft({ ...draft, effect })}
          />
        </Field>
        <Field label="Resource">
          <Select
            value={draft.resource}
            options={optionsOf(RESOURCE_LABELS)}
            onChange={(resource) => setDraft({ ...draft, resource })}
          />
        </Field>
        {hasVhost && (
          <Field label="Virtual host" hint="Kafka, MQTT and HTTP are in /.">
            <Input required {...textOf(draft, setDraft, "vhost")} />
          </Field>
        )}
      </div>
      <Field
        label="Pattern"
        hint="A name, with a last * for any rest, + and # as in MQTT, and {user} or {clientId} for the client's own."
      >
        <Input required placeholder="sensors/{user}/#" {...textOf(draft, setDraft, "pattern")} />
      </Field>
      <fieldset className="flex flex-wrap gap-x-5 gap-y-2">
        <legend className="mb-1 font-medium">Actions</legend>
        {ACTIONS.map((action) => (
          <Checkbox
            key={action}
            checked={draft.actions.includes(action)}
            onChange={({ target }) => setAction(action, target.checked)}
          >
            {ACTION_LABELS[action]}
          </Checkbox>
        ))}
      </fieldset>
      <ErrorNotice error={create.error} />
    </FormDialog>
  );
}

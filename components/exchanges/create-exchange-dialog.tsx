import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { DEFAULT_EXCHANGE } from "@/engine/admin/types";
import { VhostField } from "../amqp/list-toolbar";
import { NameField } from "../amqp/name-field";
import { apiCall } from "../data/api-call";
import { amqpPath } from "../data/paths";
import { trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { ChoiceCards } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { Checkbox, Field, Fold, Input } from "../ui/field";
import { ErrorNotice } from "../ui/states";

const TYPES = {
  direct: "To bindings with exactly the routing key.",
  topic: "To patterns such as order.* and order.#.",
  fanout: "To every binding.",
  headers: "To bindings that the headers match.",
};
type Type = keyof typeof TYPES;

const FLAGS = {
  delays: "Delayed: holds a message back for its x-delay header, in milliseconds",
  internal: "Internal: only other exchanges can send to it",
  autoDelete: "Auto-delete: goes when it loses its last binding",
  transient: "Transient: goes when all nodes restart together",
};

export function CreateExchangeDialog(props: { givenVhost: string | undefined; onClose(): void }): ReactNode {
  const router = useRouter();
  const [name, setName] = useState("");
  const [vhost, setVhost] = useState(props.givenVhost ?? "/");
  const [type, setType] = useState<Type>("topic");
  const [alternate, setAlternate] = useState("");
  const [flags, setFlags] = useState<Record<string, boolean>>({});
  const create = useMutation(
    trpc.exchanges.create.mutationOptions({
      onSuccess: (exchange) => router.push(amqpPath("exchange", exchange)),
    }),
  );
  const { delays, internal, autoDelete, transient } = flags;
  const request = {
    ...{
      name,
      vhost,
      type: delays ? ("x-delayed-message" as const) : type,
      durable: !transient,
      internal,
      autoDelete,
    },
    arguments: {
      ...(delays && { "x-delayed-type": type }),
      ...(alternate && { "alternate-exchange": alternate === DEFAULT_EXCHANGE ? "" : alternate }),
    },
  };

  return (
    <FormDialog
      title="Create exchange"
      onClose={props.onClose}
      curl={apiCall("exchanges.create", request)}
      onSubmit={() => create.mutate(request)}
      action={
        <Button type="submit" tone="primary" busy={create.isPending || create.isSuccess}>
          Create
        </Button>
      }
    >
      <Field label="Name">
        <Input required value={name} placeholder="events" onChange={(event) => setName(event.target.value)} />
      </Field>
      <VhostField value={vhost} onChange={setVhost} />
      <ChoiceCards<Type>
        label="Type"
        value={type}
        options={(Object.keys(TYPES) as Type[]).map((each) => [
          each,
          <>
            <span className="font-medium">{each}</span>
            <span className="text-muted text-xs">{TYPES[each]}</span>
          </>,
        ])}
        onChange={setType}
      />
      <Fold title="Delays and more settings">
        <div className="flex flex-col gap-3">
          {Object.entries(FLAGS).map(([flag, label]) => (
            <Checkbox
              key={flag}
              checked={flags[flag] ?? false}
              onChange={(event) => setFlags({ ...flags, [flag]: event.target.checked })}
            >
              {label}
            </Checkbox>
          ))}
          <NameField
            label="Alternate exchange"
            hint="Gets the messages that match no binding."
            kind="exchange"
            vhost={vhost}
            value={alternate}
            onChange={setAlternate}
          />
        </div>
      </Fold>
      <ErrorNotice error={create.error} />
    </FormDialog>
  );
}

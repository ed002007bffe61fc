import { useMutation } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { DEFAULT_EXCHANGE, type Fields } from "@/engine/admin/types";
import { FieldEditor, type FieldRows, fieldsOf } from "../amqp/field-editor";
import { VhostField } from "../amqp/list-toolbar";
import { NameField } from "../amqp/name-field";
import { apiCall } from "../data/api-call";
import { usePreview } from "../data/dry-run";
import { amqpPath } from "../data/paths";
import { api, trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { FormDialog } from "../ui/dialog";
import { Field, Fold, Input, Select } from "../ui/field";
import { Cautions } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

const PRESETS = {
  durable: "Its messages are on disk, and survive a restart.",
  quorum: "The same, and a message that is returned more than 20 times is dropped or dead-lettered.",
  transient: "Its messages are in memory. The queue goes when all nodes restart together.",
};

const OVERFLOWS = [
  ["", "Drop the oldest"],
  ["reject-publish", "Refuse new ones"],
  ["reject-publish-dlx", "Refuse and dead-letter them"],
] as const;

const NUMBERS = {
  "x-message-ttl": ["Message TTL, ms", "Then a message expires."],
  "x-max-length": ["Maximum length", "In ready messages."],
} as const;

/** What is left blank is not declared. */
function argumentsOf(texts: Readonly<Record<string, string>>): Fields {
  const typed = (name: string, text: string): unknown => {
    if (name in NUMBERS) return Number(text);
    return name === "x-dead-letter-exchange" && text === DEFAULT_EXCHANGE ? "" : text;
  };
  const given = Object.entries(texts).filter(([, text]) => text !== "");
  return Object.fromEntries(given.map(([name, text]) => [name, typed(name, text)]));
}

interface CreateQueueDialogProps {
  given: { name?: string; vhost?: string | undefined };
  onClose(): void;
}

export function CreateQueueDialog({ given, onClose }: CreateQueueDialogProps): ReactNode {
  const router = useRouter();
  const [name, setName] = useState(given.name ?? "");
  const [vhost, setVhost] = useState(given.vhost ?? "/");
  const [preset, setPreset] = useState<keyof typeof PRESETS>("durable");
  const [texts, setTexts] = useState<Record<string, string>>({});
  const [rows, setRows] = useState<FieldRows>([]);
  const set = (argument: string, text: string): void => setTexts({ ...texts, [argument]: text });
  const type = preset === "quorum" ? preset : "classic";
  const request = {
    ...{ name, vhost, durable: preset !== "transient" },
    arguments: { "x-queue-type": type, ...argumentsOf(texts), ...fieldsOf(rows) },
  };
  const create = useMutation(
    trpc.queues.create.mutationOptions({
      onSuccess: ({ queue }) => queue && router.push(amqpPath("queue", queue)),
    }),
  );
  const creating = create.isPending || create.isSuccess;
  const plan = usePreview("create queue", name && !creating ? request : undefined, api.queues.create.mutate);
  const failure = JSON.stringify(create.variables) === JSON.stringify(request) ? create.error : null;

  return (
    <FormDialog
      title="Create queue"
      description="A client that declares it too must give the same settings."
      onClose={onClose}
      curl={apiCall("queues.create", request)}
      onSubmit={() => create.mutate(request)}
      action={
        <Button type="submit" tone="primary" busy={creating}>
          Create
        </Button>
      }
    >
      <Field label="Name">
        <Input required value={name} placeholder="jobs" onChange={(event) => setName(event.target.value)} />
      </Field>
      <VhostField value={vhost} onChange={setVhost} />
      <div className="flex flex-col gap-1">
        <Segmented<typeof preset>
          label="Preset"
          value={preset}
          options={[
            ["durable", "Durable"],
            ["quorum", "Quorum"],
            ["transient", "Transient"],
          ]}
          onChange={setPreset}
        />
        <p className="text-muted text-xs">{PRESETS[preset]}</p>
      </div>
      <Fold title="Limits, dead letters and more">
        <div className="flex flex-col gap-4">
          <div className="grid gap-4 sm:grid-cols-2">
            {Object.entries(NUMBERS).map(([argument, [label, hint]]) => (
              <Field key={argument} label={label} hint={hint}>
                <Input
                  type="number"
                  min={0}
                  placeholder="No limit"
                  value={texts[argument] ?? ""}
                  onChange={(event) => set(argument, event.target.value)}
                />
              </Field>
            ))}
            <NameField
              label="Dead-letter exchange"
              hint="Takes what is rejected, expires or overflows."
              kind="exchange"
              vhost={vhost}
              value={texts["x-dead-letter-exchange"] ?? ""}
              onChange={(text) => set("x-dead-letter-exchange", text)}
            />
            <Field label="Dead-letter routing key" hint="Without it, each keeps its own.">
              <Input
                value={texts["x-dead-letter-routing-key"] ?? ""}
                onChange={(event) => set("x-dead-letter-routing-key", event.target.value)}
              />
            </Field>
            <Field label="When it is full">
              <Select<string>
                value={texts["x-overflow"] ?? ""}
                options={OVERFLOWS}
                onChange={(mode) => set("x-overflow", mode)}
              />
            </Field>
          </div>
          <FieldEditor noun="Argument" rows={rows} onChange={setRows} />
        </div>
      </Fold>
      <ErrorNotice error={failure ?? plan.error} />
      <Cautions warnings={plan.outcome?.warnings} />
    </FormDialog>
  );
}

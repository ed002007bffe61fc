import { skipToken, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Permission, Resource } from "@/engine/admin/types";
import { POLL_MS, trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Field, Input, optionsOf, Select, textOf } from "../ui/field";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { describeRule, RESOURCE_LABELS, takesVhost } from "./parts";

const ACTION_LABELS = { read: "Read", write: "Write", manage: "Manage", describe: "See" };

interface Question {
  user: string;
  action: Permission["action"];
  resource: Resource;
  name: string;
  vhost: string;
  clientId: string;
}

export function RuleTester({ user = "" }: { user?: string }): ReactNode {
  const [draft, setDraft] = useState<Question>({
    user,
    action: "read",
    resource: "topic",
    name: "",
    vhost: "/",
    clientId: "",
  });
  const [asked, setAsked] = useState<Question>();
  const hasVhost = takesVhost(draft.resource);
  // An answer goes once its question is edited.
  const question = asked === draft && {
    ...draft,
    vhost: hasVhost ? draft.vhost : undefined,
    clientId: draft.clientId || undefined,
  };
  const { data, error } = useQuery(
    trpc.rules.test.queryOptions(question || skipToken, { refetchInterval: POLL_MS }),
  );
  return (
    <Card title="May this user do this?">
      <form
        className="flex flex-col gap-3 border-t p-4"
        onSubmit={(event) => {
          event.preventDefault();
          setAsked(draft);
        }}
      >
        <div className="grid grid-cols-2 items-end gap-3 md:grid-cols-4 xl:grid-cols-[repeat(6,1fr)_auto]">
          <Field label="User">
            <Input required {...textOf(draft, setDraft, "user")} />
          </Field>
          <Field label="Action">
            <Select
              value={draft.action}
              options={optionsOf(ACTION_LABELS)}
              onChange={(action) => setDraft({ ...draft, action })}
            />
          </Field>
          <Field label="Resource">
            <Select
              value={draft.resource}
              options={optionsOf(RESOURCE_LABELS)}
              onChange={(resource) => setDraft({ ...draft, resource })}
            />
          </Field>
          <Field label="Name">
            <Input required {...textOf(draft, setDraft, "name")} />
          </Field>
          <Field label="Virtual host">
            <Input required disabled={!hasVhost} {...textOf(draft, setDraft, "vhost")} />
          </Field>
          <Field label="MQTT client id">
            <Input placeholder="Optional" {...textOf(draft, setDraft, "clientId")} />
          </Field>
          <Button type="submit">Test</Button>
        </div>
        {data && !error && (
          <Notice tone={data.allowed ? "good" : "critical"}>
            {`${data.allowed ? "Yes" : "No"}. ${data.reason}.${data.rule ? `\nRule: ${describeRule(data.rule)}` : ""}`}
          </Notice>
        )}
        <Cautions warnings={data?.warnings} />
        <ErrorNotice error={error} />
      </form>
    </Card>
  );
}

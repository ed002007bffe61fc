import { useMutation } from "@tanstack/react-query";
import { LockKeyhole } from "lucide-react";
import { type ReactNode, useState } from "react";
import { apiCall } from "../data/api-call";
import { changeSession, logIn, loginPathBack } from "../data/session";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Curl } from "../ui/curl";
import { Field, Input, textOf } from "../ui/field";
import { EmptyState, ErrorNotice } from "../ui/states";

export function LogInFirst(): ReactNode {
  return (
    <Card>
      <EmptyState
        icon={LockKeyhole}
        title="Log in to manage access"
        description="The rest of this console needs no login, but users, rules and tokens do."
      >
        <Button tone="primary" onClick={() => location.assign(loginPathBack())}>
          Go to the login
        </Button>
      </EmptyState>
    </Card>
  );
}

export function FirstAdmin(): ReactNode {
  const [draft, setDraft] = useState({ name: "admin", password: "", again: "" });
  const { name, password, again } = draft;
  const call = apiCall("users.create", { name, password, role: "admin" });
  const create = useMutation({
    async mutationFn() {
      if (password !== again) throw new Error("The two passwords differ");
      await changeSession(async () => {
        await call.send();
        await logIn(name, password).catch(() => {});
        // A new page, since the live stream has ended. Without a session, it leads to the login.
        location.reload();
        await new Promise(() => {});
      });
    },
  });
  return (
    <Card title="There are no users, so nobody has to log in" className="max-w-2xl">
      <form
        className="flex flex-col gap-4 border-t p-4"
        onSubmit={(event) => {
          event.preventDefault();
          create.mutate();
        }}
      >
        <div>
          <p>As soon as you create the first admin:</p>
          <ul className="mt-1 list-disc space-y-1 pl-5 text-muted">
            <li>
              Kafka, MQTT, AMQP, the API and this console ask for a login, but for the listeners that
              --allow-anonymous names.
            </li>
            <li>Clients that are connected without one are cut off, and AMQP's guest is gone.</li>
            <li>Each client then needs a user, and rules that say what it may read and write.</li>
            <li>You are logged in here. The last admin cannot be deleted, so this cannot be undone.</li>
          </ul>
        </div>
        <div className="grid gap-4 sm:grid-cols-3">
          <Field label="Name">
            <Input required autoComplete="username" {...textOf(draft, setDraft, "name")} />
          </Field>
          <Field label="Password">
            <Input
              required
              type="password"
              autoComplete="new-password"
              {...textOf(draft, setDraft, "password")}
            />
          </Field>
          <Field label="Password again">
            <Input
              required
              type="password"
              autoComplete="new-password"
              {...textOf(draft, setDraft, "again")}
            />
          </Field>
        </div>
        <ErrorNotice error={create.error} />
        <div className="flex flex-wrap gap-2">
          <Button type="submit" tone="primary" busy={create.isPending}>
            Create admin and log in
          </Button>
          <Curl of={call} />
        </div>
      </form>
    </Card>
  );
}

import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Role, UserLimits, UserView } from "@/engine/admin/types";
import { useAccount } from "../account/account";
import { apiCall } from "../data/api-call";
import { changeSession, logIn } from "../data/session";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Checkbox, Field, Fold, Input, optionsOf, Select, textOf } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { ROLE_LABELS } from "./parts";

const ROLE_HINTS: Readonly<Record<Role, string>> = {
  client: "For programs and devices: reads and writes what its rules allow, and has no console.",
  viewer: "Sees in the console what its rules allow, and changes nothing there.",
  operator: "Also changes the cluster, and the topics, queues and groups that its rules allow.",
  admin: "May do everything, with no rules, and manages users.",
};

const LIMITS = [
  ["connections", "Connections"],
  ["messagesPerSecond", "Messages a second"],
  ["bytesPerSecond", "Bytes a second"],
] as const;

function LimitFields({
  limits,
  onChange,
}: {
  limits: UserLimits;
  onChange(limits: UserLimits): void;
}): ReactNode {
  return (
    <Fold title="Limits on each node">
      <div className="grid gap-4 sm:grid-cols-3">
        {LIMITS.map(([name, label]) => (
          <Field key={name} label={label}>
            <Input
              type="number"
              min={1}
              placeholder="Unlimited"
              value={limits[name] ?? ""}
              onChange={({ target }) =>
                onChange({ ...limits, [name]: target.value ? Number(target.value) : undefined })
              }
            />
          </Field>
        ))}
      </div>
    </Fold>
  );
}

/** Creates a user, unless it is given one to change. */
export function UserDialog({ user, onClose }: { user?: UserView; onClose(): void }): ReactNode {
  const own = useAccount()?.user;
  const [draft, setDraft] = useState({
    name: user?.name ?? "",
    role: user?.role ?? "client",
    limits: user?.limits ?? {},
    password: "",
    allowAll: true,
  });
  const { name, role, limits, allowAll } = draft;
  const isStaff = role === "viewer" || role === "operator";
  const fields = { name, role, limits, password: draft.password || undefined };
  const call = user
    ? apiCall("users.update", fields)
    : apiCall("users.create", { ...fields, allowAll: isStaff && allowAll });
  const save = useMutation({
    async mutationFn() {
      await changeSession(async () => {
        await call.send();
        if (fields.password && name === own) await logIn(name, fields.password);
      });
    },
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title={user ? `Change ${user.name}` : "Create user"}
      onClose={onClose}
      curl={call}
      onSubmit={() => save.mutate()}
      action={
        <Button type="submit" tone="primary" busy={save.isPending}>
          {user ? "Save" : "Create"}
        </Button>
      }
    >
      {!user && (
        <Field label="Name">
          <Input required {...textOf(draft, setDraft, "name")} />
        </Field>
      )}
      <Field
        label={user ? "New password" : "Password"}
        hint={
          user
            ? "Leave it empty to keep the present one. A new one ends the connections and sessions of the old."
            : "Without one, the user logs in only by token or certificate."
        }
      >
        <Input type="password" autoComplete="new-password" {...textOf(draft, setDraft, "password")} />
      </Field>
      {user?.passwordKind === "mosquitto" && (
        <Notice tone="info">
          This password was imported from Mosquitto. Kafka's SCRAM works once it is set again.
        </Notice>
      )}
      <Field label="Role" hint={ROLE_HINTS[role]}>
        <Select
          value={role}
          options={optionsOf(ROLE_LABELS)}
          onChange={(role) => setDraft({ ...draft, role })}
        />
      </Field>
      {!user && isStaff && (
        <Checkbox
          checked={allowAll}
          onChange={({ target }) => setDraft({ ...draft, allowAll: target.checked })}
        >
          Add rules to {role === "viewer" ? "read" : "read, write and manage"} everything. Without rules, the
          user sees no topic.
        </Checkbox>
      )}
      <LimitFields limits={limits} onChange={(limits) => setDraft({ ...draft, limits })} />
      <ErrorNotice error={save.error} />
    </FormDialog>
  );
}

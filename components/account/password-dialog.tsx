import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { apiCall } from "../data/api-call";
import { changeSession, logIn } from "../data/session";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Field, Input } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

const FIELDS = [
  ["current", "Current password", "current-password"],
  ["password", "New password", "new-password"],
  ["again", "New password again", "new-password"],
] as const;

export function PasswordDialog({ user, onClose }: { user: string; onClose(): void }): ReactNode {
  const [typed, setTyped] = useState({ current: "", password: "", again: "" });
  const { current, password, again } = typed;
  const call = apiCall("account.changePassword", { current, password });
  const change = useMutation({
    async mutationFn() {
      if (password !== again) throw new Error("The two new passwords differ");
      await changeSession(async () => {
        await call.send();
        // This session has ended with the others.
        await logIn(user, password);
      });
    },
  });
  return (
    <FormDialog
      title="Change your password"
      description="Your other sessions end, and so do clients' connections with the old password."
      className="max-w-md"
      onClose={onClose}
      closeLabel={change.isSuccess ? "Done" : "Cancel"}
      curl={call}
      onSubmit={() => change.mutate()}
      action={
        !change.isSuccess && (
          <Button type="submit" tone="primary" busy={change.isPending}>
            Change password
          </Button>
        )
      }
    >
      {change.isSuccess ? (
        <Notice tone="good">Your password is changed.</Notice>
      ) : (
        FIELDS.map(([name, label, autoComplete]) => (
          <Field key={name} label={label}>
            <Input
              type="password"
              autoComplete={autoComplete}
              required
              value={typed[name]}
              onChange={(event) => setTyped({ ...typed, [name]: event.target.value })}
            />
          </Field>
        ))
      )}
      <ErrorNotice error={change.error} />
    </FormDialog>
  );
}

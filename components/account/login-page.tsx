"use client";

import { useMutation } from "@tanstack/react-query";
import Image from "next/image";
import { useSearchParams } from "next/navigation";
import type { ReactNode } from "react";
import { logIn, returnUrlOf } from "../data/session";
import { Button } from "../ui/button";
import { Field, Input } from "../ui/field";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";

export function LoginPage(): ReactNode {
  const query = useSearchParams();
  const login = useMutation({
    mutationFn: (form: FormData) => logIn(String(form.get("user")), String(form.get("password"))),
    onSuccess: () => location.replace(returnUrlOf(query.get("next"), location.origin)),
  });
  return (
    <form
      className="flex flex-col gap-4 rounded-xl border bg-surface p-6 shadow-sm"
      onSubmit={(event) => {
        event.preventDefault();
        login.mutate(new FormData(event.currentTarget));
      }}
    >
      <h1 className="flex items-center gap-2.5 font-semibold text-lg tracking-tight">
        <Image src="/icon.svg" alt="" width={28} height={28} />
        Log in to BraidMQ
      </h1>
      {query.has("ended") && login.isIdle && <Notice tone="info">Log in to go on where you were.</Notice>}
      <Field label="User name">
        <Input name="user" autoComplete="username" required autoFocus />
      </Field>
      <Field label="Password">
        <Input name="password" type="password" autoComplete="current-password" required />
      </Field>
      <ErrorNotice error={login.error} />
      <Button type="submit" tone="primary" busy={login.isPending || login.isSuccess}>
        Log in
      </Button>
    </form>
  );
}

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { trpc } from "../data/trpc";
import { Field, Input } from "../ui/field";

interface NameFieldProps {
  label: string;
  kind: "queue" | "exchange";
  vhost: string;
  value: string;
  hint?: string;
  required?: boolean;
  onChange(name: string): void;
}

/** Offers the names that hold what has been typed. */
export function NameField({
  label,
  kind,
  vhost,
  value,
  hint,
  required,
  onChange,
}: NameFieldProps): ReactNode {
  const listId = useId();
  const request = { vhost, search: value, limit: 20 };
  const queues = useQuery(trpc.queues.list.queryOptions(request, { enabled: kind === "queue" }));
  const exchanges = useQuery(trpc.exchanges.list.queryOptions(request, { enabled: kind === "exchange" }));
  return (
    <Field label={label} hint={hint}>
      <Input
        required={required}
        list={listId}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
      <datalist id={listId}>
        {(kind === "queue" ? queues : exchanges).data?.items.map(({ id, name }) => (
          <option key={id} value={name} />
        ))}
      </datalist>
    </Field>
  );
}

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { useDebounce } from "use-debounce";
import { trpc } from "../data/trpc";
import { Field, Input } from "../ui/field";

const TYPING_PAUSE_MS = 200;

interface TopicFieldProps {
  value: string;
  hint: string;
  onChange(name: string): void;
}

/** Offers the names that hold what has been typed. */
export function TopicField({ value, hint, onChange }: TopicFieldProps): ReactNode {
  const listId = useId();
  const [search] = useDebounce(value, TYPING_PAUSE_MS);
  const { data } = useQuery(trpc.topics.list.queryOptions({ search, limit: 20, brief: true }));
  return (
    <Field label="To the topic" hint={hint}>
      <Input required list={listId} value={value} onChange={(event) => onChange(event.target.value)} />
      <datalist id={listId}>
        {data?.items.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </Field>
  );
}

import { type ReactNode, useEffect, useRef } from "react";
import { useDebouncedCallback } from "use-debounce";
import type { QueryValues } from "../data/paths";
import { changeView, useViewState } from "../data/view-state";
import { Select } from "./field";
import { SearchInput } from "./search-input";

const TYPING_PAUSE_MS = 200;

/** A cursor belongs to the list that gave it. */
export function changeList(changes: QueryValues): void {
  changeView({ ...changes, cursor: undefined }, "replace");
}

interface ListSearchProps {
  label: string;
  placeholder: string;
  /** The URL's `search`. */
  search?: string;
}

export function ListSearch({ label, placeholder, search = "" }: ListSearchProps): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const apply = useDebouncedCallback(
    (text: string) => changeList({ search: text || undefined }),
    TYPING_PAUSE_MS,
  );
  // A link or the back button changes the search too, but the URL must not overwrite what is being typed.
  useEffect(() => {
    if (input.current && !apply.isPending()) input.current.value = search;
  }, [search, apply]);
  useEffect(() => apply.cancel, [apply]);

  return (
    <SearchInput
      ref={input}
      aria-label={label}
      placeholder={placeholder}
      className="max-sm:basis-full sm:w-64"
      onChange={(event) => apply(event.target.value)}
    />
  );
}

interface ListFilterProps {
  label: string;
  /** The URL parameter. */
  name: string;
  /** What it shows while nothing is chosen. */
  any: string;
  options: readonly (readonly [value: string, label: string])[];
  className?: string;
}

export function ListFilter({ label, name, any, options, className }: ListFilterProps): ReactNode {
  const values = options.map(([value]) => value);
  return (
    <Select
      aria-label={label}
      className={className}
      value={useViewState().oneOf(name, values) ?? ""}
      options={[["", any], ...options]}
      onChange={(next) => changeList({ [name]: next || undefined })}
    />
  );
}

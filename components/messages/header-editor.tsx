import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Header } from "@/engine/admin/types";
import { Button } from "../ui/button";
import { Input } from "../ui/field";
import { Tag } from "../ui/labels";
import { LastRows } from "../ui/last-rows";

const SHORTCUTS = [
  { label: "Header", key: "" },
  { label: "Tag", key: "tag" },
  { label: "Id", key: "id" },
];

interface HeaderEditorProps {
  headers: readonly Header[];
  onChange(headers: Header[]): void;
}

export function HeaderEditor({ headers, onChange }: HeaderEditorProps): ReactNode {
  return (
    <fieldset className="flex min-w-0 flex-col gap-2">
      <legend className="mb-1 font-medium">Headers</legend>
      <LastRows rows={headers}>
        {(header, position) => (
          <div key={position} className="flex items-center gap-2 font-mono text-xs">
            <Input
              aria-label={`Header ${position + 1} name`}
              placeholder="name"
              className="w-2/5 shrink-0"
              value={header.key}
              onChange={(event) => onChange(headers.with(position, { ...header, key: event.target.value }))}
            />
            <Input
              aria-label={`Header ${position + 1} value`}
              placeholder={header.value === null ? "null" : "value"}
              value={header.value ?? ""}
              onChange={(event) => onChange(headers.with(position, { ...header, value: event.target.value }))}
            />
            {header.encoding === "base64" && <Tag>base64</Tag>}
            <Button
              tone="quiet"
              size="icon"
              aria-label={`Remove header ${position + 1}`}
              onClick={() => onChange(headers.toSpliced(position, 1))}
            >
              <X />
            </Button>
          </div>
        )}
      </LastRows>
      <div className="flex flex-wrap items-center gap-2">
        {SHORTCUTS.map(({ label, key }) => (
          <Button
            key={label}
            size="small"
            aria-label={`Add ${label.toLowerCase()}`}
            onClick={() => onChange([...headers, { key, value: "" }])}
          >
            <Plus />
            {label}
          </Button>
        ))}
        <p className="text-muted text-xs">A tag and an id are headers that are indexed, as the key is.</p>
      </div>
    </fieldset>
  );
}

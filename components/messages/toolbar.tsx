import { ArrowDownUp, Braces, Download, Repeat, Send, Upload } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { MessageFilter, TopicView } from "@/engine/admin/types";
import { topicApiPath } from "../data/paths";
import { changeView } from "../data/view-state";
import { FORMAT_LABELS } from "../format/payloads/views";
import { PartitionSelect } from "../topic/partition-select";
import { Button } from "../ui/button";
import { Segmented } from "../ui/choice";
import { optionsOf, Select } from "../ui/field";
import { Menu, MenuItem, MenuLabel, MenuSeparator } from "../ui/menu";
import { SearchInput } from "../ui/search-input";
import { isSearch, type Mode, SEARCH_FIELDS, type SearchField } from "./filter";
import { RangeFilter } from "./range-filter";

const EXPORT_FORMATS = { jsonl: "JSON Lines", csv: "CSV", parquet: "Parquet" };

/** Each search becomes a filter of its own, so a key and a text can be combined. */
function Search({ disabled }: { disabled: boolean }): ReactNode {
  const [field, setField] = useState<SearchField>("contains");
  const [text, setText] = useState("");
  const placeholder = field === "contains" ? "Search keys, values and headers" : `Look up an exact ${field}`;
  return (
    <form
      className="flex min-w-0 flex-1 basis-full sm:basis-48"
      onSubmit={(event) => {
        event.preventDefault();
        if (text !== "") changeView({ [field]: text });
        setText("");
      }}
    >
      <Select<SearchField>
        aria-label="Search in"
        className="shrink-0 *:first:rounded-r-none *:first:border-r-0"
        disabled={disabled}
        value={field}
        options={optionsOf(SEARCH_FIELDS)}
        onChange={setField}
      />
      <SearchInput
        aria-label="Search messages"
        className="flex-1 *:last:rounded-l-none"
        enterKeyHint="search"
        placeholder={disabled ? "Choose Newest or Oldest to search" : placeholder}
        disabled={disabled}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
    </form>
  );
}

function TransferMenu({ topicName, filter }: { topicName: string; filter: MessageFilter }): ReactNode {
  return (
    <Menu
      trigger={
        <Button>
          <ArrowDownUp />
          <span className="max-sm:sr-only">Export or import</span>
        </Button>
      }
    >
      <MenuLabel>
        Export{" "}
        {isSearch(filter) || filter.partition !== undefined ? "all that match the filters" : "every message"}
      </MenuLabel>
      {Object.entries(EXPORT_FORMATS).map(([format, label]) => (
        <MenuItem key={format} asChild>
          <a download href={topicApiPath(topicName, "export", { format, ...filter })}>
            <Download />
            {label}
          </a>
        </MenuItem>
      ))}
      <MenuSeparator />
      <MenuItem needs="write" onSelect={() => changeView({ import: 1 }, "replace")}>
        <Upload />
        Import a file…
      </MenuItem>
    </Menu>
  );
}

export function Toolbar({
  topic,
  mode,
  filter,
}: {
  topic: TopicView;
  mode: Mode;
  filter: MessageFilter;
}): ReactNode {
  return (
    <div className="flex flex-wrap items-center gap-2">
      <Segmented
        label="Order"
        value={mode}
        options={[
          ["newest", "Newest"],
          ["oldest", "Oldest"],
          ["live", "Live"],
        ]}
        onChange={(order) => changeView({ order })}
      />
      <PartitionSelect
        topic={topic}
        noneLabel="All partitions"
        value={filter.partition}
        onChange={(partition) => changeView({ partition })}
      />
      <Search disabled={mode === "live"} />
      <RangeFilter filter={filter} disabled={mode === "live"} />
      <div className="ml-auto flex flex-wrap justify-end gap-2">
        <Button onClick={() => changeView({ schema: 1 }, "replace")}>
          <Braces />
          <span className="max-sm:sr-only">
            {topic.schemaFormat ? `${FORMAT_LABELS[topic.schemaFormat]} schema` : "Schema"}
          </span>
        </Button>
        <Button
          needs="operate"
          disabled={mode === "live"}
          onClick={() => changeView({ replay: 1 }, "replace")}
        >
          <Repeat />
          <span className="max-sm:sr-only">Replay</span>
        </Button>
        <TransferMenu topicName={topic.name} filter={filter} />
        <Button needs="write" tone="primary" onClick={() => changeView({ publish: 1 }, "replace")}>
          <Send />
          Publish
        </Button>
      </div>
    </div>
  );
}

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Command } from "cmdk";
import { Layers, Plus, Search } from "lucide-react";
import { useRouter } from "next/navigation";
import { Dialog } from "radix-ui";
import { type ReactNode, useEffect, useState } from "react";
import { useDebounce } from "use-debounce";
import { describeError } from "../data/errors";
import { topicPath, withQuery } from "../data/paths";
import { trpc } from "../data/trpc";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { Modal } from "../ui/dialog";
import { EngineLabel } from "../ui/labels";
import { PAGES, type Section, useOffered } from "./sections";

const TOPICS_SHOWN = 7;
const TYPING_PAUSE_MS = 120;
const PLACES: readonly Section[] = [
  ...PAGES,
  { title: "Create topic", path: "/topics?create=1", Icon: Plus, needs: "operate" },
];

interface Result extends Section {
  readonly detail?: ReactNode;
}

function useResults(text: string): { results: Result[]; status: string } {
  const places = useOffered(PLACES);
  const [search] = useDebounce(text, TYPING_PAUSE_MS);
  const { data, error, isPlaceholderData } = useQuery(
    trpc.topics.list.queryOptions(
      { search, limit: TOPICS_SHOWN, brief: true },
      { placeholderData: keepPreviousData },
    ),
  );
  const settled = search === text && !isPlaceholderData;
  const matches = (title: string): boolean => title.toLowerCase().includes(text.toLowerCase());

  // The answer may be to an earlier text, and Enter must not open a topic that no longer matches.
  const topics = (data?.items ?? []).filter(({ name }) => matches(name));
  const results: Result[] = [
    ...places.filter(({ title }) => matches(title)),
    ...topics.map(({ name, storage }) => ({
      title: name,
      path: topicPath(name),
      Icon: Layers,
      detail: <EngineLabel engine={storage.engine} />,
    })),
  ];
  if (settled && data && data.total > topics.length) {
    const path = withQuery("/topics", { search: text || undefined });
    if (text)
      results.push({ title: `Show all ${countOf(data.total, "match", "matches")}`, path, Icon: Search });
  }
  return {
    results,
    status: error ? describeError(error) : settled && data ? "Nothing has that name." : "Searching…",
  };
}

function FinderDialog({ onClose }: { onClose(): void }): ReactNode {
  const router = useRouter();
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState("");
  const { results, status } = useResults(text);
  const selected = results.find(({ path }) => path === chosen) ?? results[0];

  function go(path: string): void {
    onClose();
    router.push(path);
  }

  return (
    <Modal onClose={onClose}>
      <Dialog.Title className="sr-only">Find</Dialog.Title>
      <Command
        label="Find a topic or page"
        shouldFilter={false}
        vimBindings={false}
        loop
        value={selected?.path ?? ""}
        onValueChange={setChosen}
      >
        <div className="flex items-center gap-2.5 border-b px-4">
          <Search className="size-4 text-muted" />
          <Command.Input
            value={text}
            onValueChange={setText}
            placeholder="Find a topic or page"
            className="h-12 min-w-0 flex-1 text-[0.9375rem] outline-none placeholder:text-muted"
          />
        </div>
        <Command.List className="p-1.5">
          {results.length === 0 && <p className="py-6 text-center text-muted">{status}</p>}
          {results.map(({ title, path, Icon, detail }) => (
            <Command.Item
              key={path}
              value={path}
              onSelect={() => go(path)}
              className="flex h-9 cursor-pointer items-center gap-2.5 rounded-md px-2.5 aria-selected:bg-sunken"
            >
              <Icon className="size-4 shrink-0 text-muted" />
              <span className="flex-1 truncate">{title}</span>
              <span className="text-muted text-xs">{detail}</span>
            </Command.Item>
          ))}
        </Command.List>
      </Command>
    </Modal>
  );
}

export function Finder(): ReactNode {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    function toggleOnShortcut(event: KeyboardEvent): void {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setOpen((wasOpen) => !wasOpen);
    }
    document.addEventListener("keydown", toggleOnShortcut);
    return () => document.removeEventListener("keydown", toggleOnShortcut);
  }, []);

  return (
    <>
      <Button
        aria-label="Find"
        aria-keyshortcuts="Control+K Meta+K"
        className="border-line px-2 font-normal text-muted sm:w-56 sm:justify-start"
        onClick={() => setOpen(true)}
      >
        <Search />
        <span className="max-sm:hidden">Find a topic</span>
        <kbd className="ml-auto rounded-sm border px-1 font-sans text-[0.6875rem] leading-4 max-sm:hidden">
          Ctrl K
        </kbd>
      </Button>
      {open && <FinderDialog onClose={() => setOpen(false)} />}
    </>
  );
}

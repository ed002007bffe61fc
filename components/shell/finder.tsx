import { Command } from "cmdk";
import { Search } from "lucide-react";
import { useRouter } from "next/navigation";
import { Dialog } from "radix-ui";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "../ui/button";
import { Modal } from "../ui/dialog";
import { useFound } from "./use-found";

const PROMPT = "Find a topic, group, queue, client or page";

function FinderDialog({ onClose }: { onClose(): void }): ReactNode {
  const router = useRouter();
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState("");
  const { groups, status } = useFound(text);
  const results = groups.flatMap((group) =>
    group.results.map((result) => ({ ...result, id: `${group.title} ${result.path}` })),
  );
  const selected =
    results.find(({ id }) => id === chosen) ?? results.find(({ title }) => title === text) ?? results[0];

  function go(path: string): void {
    onClose();
    router.push(path);
  }

  return (
    <Modal onClose={onClose}>
      <Dialog.Title className="sr-only">Find</Dialog.Title>
      <Command
        label={PROMPT}
        shouldFilter={false}
        vimBindings={false}
        loop
        value={selected?.id ?? ""}
        onValueChange={setChosen}
      >
        <div className="flex items-center gap-2.5 border-b px-4">
          <Search className="size-4 text-muted" />
          <Command.Input
            value={text}
            onValueChange={(next) => {
              setText(next);
              setChosen("");
            }}
            placeholder={PROMPT}
            className="h-12 min-w-0 flex-1 text-[0.9375rem] outline-none placeholder:text-muted"
          />
        </div>
        {results.length === 0 && (
          <p role="status" className="pt-8 pb-5 text-center text-muted">
            {status}
          </p>
        )}
        <Command.List className="max-h-[65vh] scroll-py-8 overflow-y-auto p-1.5">
          {groups.map((group) => (
            <Command.Group
              key={group.title}
              heading={<span className="block px-2.5 pt-1.5 pb-1 text-muted text-xs">{group.title}</span>}
            >
              {group.results.map(({ title, path, Icon, detail }) => (
                <Command.Item
                  key={path}
                  value={`${group.title} ${path}`}
                  onSelect={() => go(path)}
                  className="flex h-9 cursor-pointer items-center gap-2.5 rounded-md px-2.5 aria-selected:bg-sunken"
                >
                  <Icon className="size-4 shrink-0 text-muted" />
                  <span className="flex-1 truncate">{title}</span>
                  <span className="text-muted text-xs">{detail}</span>
                </Command.Item>
              ))}
            </Command.Group>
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
        <span className="max-sm:hidden">Find anything</span>
        <kbd className="ml-auto rounded-sm border px-1 font-sans text-[0.6875rem] leading-4 max-sm:hidden">
          Ctrl K
        </kbd>
      </Button>
      {open && <FinderDialog onClose={() => setOpen(false)} />}
    </>
  );
}

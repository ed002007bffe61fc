import { useQueries } from "@tanstack/react-query";
import { BookUser, KeyRound, Plus, RadioTower, ScrollText, Search, ShieldCheck } from "lucide-react";
import { useDebounce } from "use-debounce";
import { describeError } from "../data/errors";
import { SESSIONS_PATH, withQuery } from "../data/paths";
import { countOf } from "../format/units";
import { contains, type Found, KINDS } from "./findable";
import { PAGES, type Section, useOffered } from "./sections";

const SHOWN_OF_A_KIND = 5;
const TYPING_PAUSE_MS = 120;

const PLACES: readonly Section[] = [
  ...PAGES,
  { title: "Create topic", path: "/topics?create=1", Icon: Plus, needs: "operate" },
  { title: "MQTT sessions", path: SESSIONS_PATH, Icon: RadioTower },
  { title: "Retained messages", path: "/mqtt?tab=retained", Icon: RadioTower },
  { title: "Users", path: "/access?tab=users", Icon: BookUser, needs: "administer" },
  { title: "Rules", path: "/access?tab=rules", Icon: ShieldCheck, needs: "administer" },
  { title: "API tokens", path: "/access?tab=tokens", Icon: KeyRound },
  { title: "Audit log", path: "/access?tab=audit", Icon: ScrollText, needs: "administer" },
];

export interface ResultGroup {
  readonly title: string;
  readonly results: readonly (Found & Section)[];
}

/** The pages and things that match, by kind. `status` says why there are none. */
export function useFound(text: string): { groups: ResultGroup[]; status: string } {
  const kinds = useOffered(KINDS);
  const [search] = useDebounce(text, TYPING_PAUSE_MS);
  const queries = useQueries({
    queries: kinds.map(({ title, find }) => ({
      queryKey: ["find", title, search],
      queryFn: ({ signal }: { signal: AbortSignal }) => find({ search, limit: SHOWN_OF_A_KIND }, { signal }),
      enabled: search !== "",
      gcTime: 0,
    })),
  });
  const isAsked = search === text;
  const things = kinds.map(({ title, path, Icon }, at): ResultGroup => {
    const { found = [], total = 0 } = queries[at]?.data ?? {};
    // The answer may be to an earlier text, and Enter must not open what no longer matches.
    const results = found
      .filter((each) => isAsked || contains(each.title, text))
      .map((each) => ({ ...each, Icon }));
    if (isAsked && total > found.length) {
      const [list = "", view] = path.split("?");
      const all = `Show all ${countOf(total, "match", "matches")}`;
      results.push({ title: all, path: withQuery(list, { search }, view), Icon: Search });
    }
    return { title, results };
  });
  const pages = { title: "Pages", results: useOffered(PLACES).filter(({ title }) => contains(title, text)) };
  const error = queries.find((query) => query.error)?.error;
  const isSettled = isAsked && queries.every(({ isPending }) => !isPending);
  return {
    groups: [pages, ...things].filter(({ results }) => results.length > 0),
    status: error ? describeError(error) : isSettled ? "Nothing has that name." : "Searching…",
  };
}

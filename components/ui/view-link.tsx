import { usePathname, useSearchParams } from "next/navigation";
import type { ComponentProps, ReactNode } from "react";
import { type QueryValues, withQuery } from "../data/paths";
import { changeView } from "../data/view-state";

/** A real link to this page with other view state, which a plain click follows without a request. */
export function ViewLink({ view, ...props }: ComponentProps<"a"> & { view: QueryValues }): ReactNode {
  return (
    <a
      {...props}
      href={withQuery(usePathname(), view, useSearchParams().toString())}
      onClick={(event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        changeView(view);
      }}
    />
  );
}

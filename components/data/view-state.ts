import { useSearchParams } from "next/navigation";
import { type QueryValues, withQuery } from "./paths";

/** What the URL says of the view. A value that makes no sense reads as absent. */
export interface ViewState {
  text(name: string): string | undefined;
  count(name: string): number | undefined;
  oneOf<Value extends string>(name: string, values: readonly Value[]): Value | undefined;
}

export function useViewState(): ViewState {
  const query = useSearchParams();
  return {
    text: (name) => query.get(name) || undefined,
    count: (name) => {
      const text = query.get(name) ?? "";
      return /^\d+$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : undefined;
    },
    oneOf: (name, values) => values.find((value) => value === query.get(name)),
  };
}

type Step = "push" | "replace";

/**
 * Shows another view of this page. It needs no request, so it works while the broker is away. `replace` keeps
 * a step out of the back button's way, and so does a control that reports one choice twice.
 */
export function showView(url: string, step: Step = "push"): void {
  if (new URL(url, location.href).href !== location.href) history[`${step}State`](null, "", url);
}

export function changeView(changes: QueryValues, step?: Step): void {
  showView(withQuery(location.pathname, changes, location.search), step);
}

import { keepPreviousData, MutationCache, QueryClient } from "@tanstack/react-query";
import { createTRPCClient, httpLink, httpSubscriptionLink, splitLink } from "@trpc/client";
import { createTRPCOptionsProxy } from "@trpc/tanstack-react-query";
import type { AppRouter } from "@/server/api/router";
import { fetchInSession } from "./session";

const url = "/api/trpc";

/** How often a view refreshes the figures that the live stream does not carry. */
export const POLL_MS = 2000;
/** For a list, which keeps its rows while the next ones load. */
export const POLLED = { refetchInterval: POLL_MS, placeholderData: keepPreviousData };

/** Queries run only in the browser, so one cache for the module is one for the tab. */
export const queryClient: QueryClient = new QueryClient({
  // Any change may show in any view, and few queries are open at a time.
  mutationCache: new MutationCache({ onSuccess: () => void queryClient.invalidateQueries() }),
  defaultOptions: {
    // A broker on loopback answers while the machine is offline. The live stream decides when to try again.
    queries: { networkMode: "always", retry: false },
    mutations: { networkMode: "always" },
  },
});

export const api = createTRPCClient<AppRouter>({
  links: [
    splitLink({
      condition: (operation) => operation.type === "subscription",
      true: httpSubscriptionLink({ url }),
      // Not batched, so that a slow scan holds no other answer back.
      false: httpLink({ url, fetch: fetchInSession }),
    }),
  ],
});

export const trpc = createTRPCOptionsProxy<AppRouter>({ client: api, queryClient });

/** `braidmq/client`: a typed tRPC client of a node's API. */
import {
  createTRPCClient,
  httpLink,
  httpSubscriptionLink,
  splitLink,
  type TRPCClient,
  TRPCClientError,
} from "@trpc/client";
import type { inferRouterInputs, inferRouterOutputs } from "@trpc/server";
import { EventSource } from "eventsource";
import { connectionOf } from "./connection";
import type { router } from "./procedures";

/** For a tRPC client with links of your own. */
export type AppRouter = typeof router;
export type Client = TRPCClient<AppRouter>;
/** Such as `Inputs["topics"]["create"]`. */
export type Inputs = inferRouterInputs<AppRouter>;
export type Outputs = inferRouterOutputs<AppRouter>;
export type ClientError = TRPCClientError<AppRouter>;

export interface ClientOptions {
  /** The console's address. The default is `BRAIDMQ_URL`, or else `http://127.0.0.1:3000`. */
  url?: string | URL | undefined;
  /** An API token. With no other login, the default is `BRAIDMQ_TOKEN`. */
  token?: string | undefined;
  /** With `password`, in place of a token. */
  user?: string | undefined;
  password?: string | undefined;
  /** For a proxy, a private authority or a client certificate. */
  fetch?: typeof fetch | undefined;
}

/** Each call is a request of its own, so one that is slow, large or refused holds up no other. */
export function createClient(options: ClientOptions = {}): Client {
  const { url, fetch } = connectionOf(options, globalThis.process?.env ?? {});
  return createTRPCClient<AppRouter>({
    links: [
      splitLink({
        condition: ({ type }) => type === "subscription",
        true: httpSubscriptionLink({ url, EventSource, eventSourceOptions: { fetch } }),
        false: httpLink({ url, fetch }),
      }),
    ],
  });
}

/** Its `data.brokerCode` is the `code` that REST gives. It has no `data` if no node answered. */
export function isClientError(error: unknown): error is ClientError {
  return error instanceof TRPCClientError;
}

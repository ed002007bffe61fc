import { useQuery } from "@tanstack/react-query";
import { Terminal } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { useAccount } from "../account/account";
import type { ApiCall, Upload } from "../data/api-call";
import { curlLine, routesOf, secretVariablesOf } from "../data/curl";
import { useListeners } from "../data/listeners";
import { fetchInSession } from "../data/session";
import { Button } from "./button";
import { CommandLine } from "./copy";
import { ErrorNotice, Skeleton } from "./states";

/** What a form would send. Undefined while it is incomplete. */
export type CurlSource = ApiCall | Upload | readonly ApiCall[] | undefined;

async function fetchRoutes(): Promise<Record<string, string>> {
  const response = await fetchInSession("/api/v1/openapi.json");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return routesOf(answer);
}

/** Says where the token of a command comes from. */
export function TokenHint(): ReactNode {
  return (
    useAccount()?.user && (
      <>
        Set BRAIDMQ_TOKEN to{" "}
        <Link href="/access?tab=tokens" target="_blank" prefetch={false} className="link">
          an API token
        </Link>
        .{" "}
      </>
    )
  );
}

function CurlLines({ calls }: { calls: readonly (ApiCall | Upload)[] }): ReactNode {
  const target = useListeners()?.http;
  const { data: routes, error } = useQuery({
    queryKey: ["routes"],
    queryFn: fetchRoutes,
    staleTime: "static",
  });
  if (error) return <ErrorNotice error={error} />;
  if (!routes || !target) return <Skeleton className="h-9.5" />;
  const lines = calls.map((call) =>
    curlLine("route" in call ? call : { route: routes[call.procedure] as string, input: call.input }, target),
  );
  const variables = [...new Set(calls.flatMap(secretVariablesOf))];
  return (
    <>
      <CommandLine command={lines.join("\n")} />
      <p className="mt-1 text-muted text-xs empty:hidden">
        <TokenHint />
        {variables.length > 0 &&
          `No password is shown: set ${variables.join(" and ")}, with a \\ before any " or \\.`}
      </p>
    </>
  );
}

/** For a row of buttons that wraps: a switch at its start, and below the row the line that does the same. */
export function Curl({ of }: { of: CurlSource }): ReactNode {
  const [isShown, setShown] = useState(false);
  const calls = [of ?? []].flat();
  return (
    <>
      <Button
        tone="quiet"
        className="order-first mr-auto -ml-2 px-2"
        aria-label="Show as curl"
        aria-expanded={isShown}
        onClick={() => setShown(!isShown)}
      >
        <Terminal />
        curl
      </Button>
      {isShown && (
        <section aria-label="As curl" className="min-w-0 basis-full">
          {calls.length > 0 ? (
            <CurlLines calls={calls} />
          ) : (
            <p className="text-muted text-xs">The line appears once the form is filled in.</p>
          )}
        </section>
      )}
    </>
  );
}

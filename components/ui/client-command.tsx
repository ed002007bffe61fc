import type { ReactNode } from "react";
import { useListeners } from "../data/listeners";
import { CA_FILE, CERTIFICATE_FILE, KEY_FILE, type Listeners, PASSWORD } from "../format/commands";
import { CommandLine } from "./copy";
import { TokenHint } from "./curl";
import { Skeleton } from "./states";

/** A command that reaches this node, with a word on each thing in it that the user must supply. */
export function ClientCommand({ of }: { of(listeners: Listeners): string }): ReactNode {
  const listeners = useListeners();
  if (!listeners) return <Skeleton className="h-9.5 w-full" />;
  const command = of(listeners);
  return (
    <div className="w-full">
      <CommandLine command={command} />
      <p className="mt-1 text-left text-muted text-xs empty:hidden">
        {command.includes(PASSWORD) &&
          `Set PASSWORD to the password of ${listeners.user}, or put in a user that is meant for clients. `}
        {command.includes(`${PASSWORD}@`) && "It goes into a URL, so percent-encode any of :/?#[]@% in it. "}
        {command.includes("$BRAIDMQ_TOKEN") && <TokenHint />}
        {command.includes(CA_FILE) && `${CA_FILE} is the authority that signed the node's certificate. `}
        {command.includes(KEY_FILE) && `${CERTIFICATE_FILE} and ${KEY_FILE} are the client's own.`}
      </p>
    </div>
  );
}

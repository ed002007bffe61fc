import { useAccount } from "../account/account";
import type { HttpTarget } from "./curl";
import { useLive } from "./live";

/** The address that reached this page is known to work from where the user sits. */
export function useHttpTarget(): HttpTarget | undefined {
  const { overview } = useLive();
  const account = useAccount();
  if (!overview || !account) return undefined;
  return {
    origin: location.origin,
    tls: overview.tls && location.protocol === "https:",
    needsLogin: account.user !== null,
  };
}

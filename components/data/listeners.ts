import { useAccount } from "../account/account";
import type { Listeners } from "../format/commands";
import { useLive } from "./live";

/** Stands for a user's name where the console itself takes no login. */
const SOME_USER = "USER";

/** How a command reaches this node. Undefined until that is known. */
export function useListeners(): Listeners | undefined {
  const { overview } = useLive();
  const account = useAccount();
  if (!overview || !account) return undefined;
  const tls = overview.tls && location.protocol === "https:";
  return {
    ...overview,
    user: account.user ?? SOME_USER,
    http: {
      // The address that reached this page is known to work from where the user sits.
      origin: location.origin,
      tls,
      needsCertificate: tls && overview.needCertificate.includes("http"),
      needsLogin: account.user !== null,
    },
  };
}

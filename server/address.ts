import type { Address } from "../engine/cluster/group-state";
import { formatAddress } from "../engine/common/address";
import { BrokerError, hasCode, messageOf } from "../engine/common/errors";
import type { Protocol } from "../engine/topics/types";

export { formatAddress };

/** The system's error behind the engine's, if a port could not be opened. */
export function listenCauseOf(error: unknown): { port?: number } | undefined {
  const cause = (error as { cause?: { syscall?: string; port?: number } }).cause;
  return cause?.syscall === "listen" ? cause : undefined;
}

/** Says in one line why a listener could not open, and which flag changes it. */
export function listenFailure(
  protocol: Protocol | "peer",
  { host, port }: Address,
  error: unknown,
  flag = `--${protocol}-port`,
): BrokerError {
  let reason = messageOf(error);
  if (hasCode(error, "EADDRINUSE")) reason = `the port is in use. Choose another with ${flag}`;
  if (hasCode(error, "EACCES")) reason = `this user may not open the port. Choose another with ${flag}`;
  if (hasCode(error, "EADDRNOTAVAIL"))
    reason = `this machine has no such address. Check --host${protocol === "peer" ? " and --peer-host" : ""}`;
  return new BrokerError(
    "CANNOT_START",
    `Cannot listen for ${protocol} on ${formatAddress(host, port)}: ${reason}`,
  );
}

import { formatAddress } from "../engine/common/address";
import { BrokerError, hasCode, messageOf } from "../engine/common/errors";
import type { Protocol } from "../engine/topics/types";
import type { Binding } from "./config/listeners";

export { formatAddress };

/** Says in one line why a listener could not open, and which flag changes it. */
export function listenFailure(
  protocol: Protocol,
  { host, port }: Binding,
  error: unknown,
  flag = `--${protocol}-port`,
): BrokerError {
  let reason = messageOf(error);
  if (hasCode(error, "EADDRINUSE")) reason = `the port is in use. Choose another with ${flag}`;
  if (hasCode(error, "EACCES")) reason = `this user may not open the port. Choose another with ${flag}`;
  if (hasCode(error, "EADDRNOTAVAIL")) reason = "this machine has no such address. Check --host";
  return new BrokerError(
    "CANNOT_START",
    `Cannot listen for ${protocol} on ${formatAddress(host, port)}: ${reason}`,
  );
}

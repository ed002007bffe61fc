import type { IncomingHttpHeaders } from "node:http";
import type { Credentials } from "../../engine/admin/gate/logins";
import { BrokerError } from "../../engine/common/errors";
import { sessionSecretOf } from "./session-cookie";

const COLON = 0x3a;

function fromAuthorization(header: string): Credentials {
  const [, scheme = "", text = ""] = /^(\w+) +(\S+)$/.exec(header) ?? [];
  const pair = Buffer.from(scheme.toLowerCase() === "basic" ? text : "", "base64");
  const colon = pair.indexOf(COLON);
  // Whatever else it is fails as a token does, or passes where there are no users.
  if (colon < 0) return { kind: "token", secret: scheme.toLowerCase() === "bearer" ? text : "" };
  // A copy, since a part of a pool would cross to the engine with all the rest.
  const password = Uint8Array.from(pair.subarray(colon + 1));
  return { kind: "password", user: pair.toString("utf8", 0, colon), password };
}

/**
 * A browser adds the cookie whoever's page asks, so it counts only where the console's own page did, or where
 * nothing changes and no other page gets to read the answer.
 */
export function credentialsOf(headers: IncomingHttpHeaders, method: string, isOwnPage: boolean): Credentials {
  if (headers.authorization !== undefined) return fromAuthorization(headers.authorization);
  const secret = sessionSecretOf(headers.cookie);
  const onlyLooks = (method === "GET" || method === "HEAD") && headers.origin === undefined;
  if (secret === undefined) return { kind: "none" };
  if (isOwnPage || onlyLooks) return { kind: "cookie", secret };
  throw new BrokerError(
    "FORBIDDEN",
    "The console's cookie counts only from its own pages. Use a token or, behind a proxy, set --public-url",
  );
}

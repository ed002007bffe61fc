import type { IncomingMessage } from "node:http";
import type { Credentials } from "../../engine/admin/gate/logins";
import { BrokerError } from "../../engine/common/errors";
import { certificateNameOf } from "../../engine/protocols/transport/certificate-name";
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
 * A browser adds its cookie and its certificate whoever's page asks. So they count only where the console's own
 * page did, or no page did. A program that has the cookie may only look.
 */
export function credentialsOf({ headers, method, socket }: IncomingMessage, isOwnPage: boolean): Credentials {
  if (headers.authorization !== undefined) return fromAuthorization(headers.authorization);
  const secret = sessionSecretOf(headers.cookie);
  const user = certificateNameOf(socket, "http");
  const isNoPage = headers.origin === undefined;
  if (secret !== undefined) {
    if (isOwnPage || (isNoPage && (method === "GET" || method === "HEAD"))) return { kind: "cookie", secret };
  } else if (user === undefined) return { kind: "none" };
  else if (isOwnPage || isNoPage) return { kind: "certificate", user };
  throw new BrokerError(
    "FORBIDDEN",
    "A browser's login counts only from the console's own pages. Use a token or, behind a proxy, set --public-url",
  );
}

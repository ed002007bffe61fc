/** Keeps web pages from driving a broker that asks for no login. */
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { Settings } from "../config/settings";

export interface Refusal {
  readonly status: number;
  readonly code: string;
  readonly message: string;
}

/** Returns why the request is refused, if it is. */
export type Guard = (request: Pick<IncomingMessage, "headers" | "url">) => Refusal | undefined;

const HOST_HEADER = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/;

const forbidden = (message: string): Refusal => ({ status: 403, code: "FORBIDDEN", message });

function isDecodable(path: string): boolean {
  try {
    decodeURIComponent(path);
    return true;
  } catch {
    return false;
  }
}

export function createGuard(
  {
    allowedHosts,
    allowedOrigins,
    publicUrl,
  }: Pick<Settings, "allowedHosts" | "allowedOrigins" | "publicUrl">,
  advertisedHost: string,
): Guard {
  const hosts = new Set(["localhost", advertisedHost, ...allowedHosts]);
  const origins = new Set(allowedOrigins);
  if (publicUrl) {
    hosts.add(new URL(publicUrl).hostname);
    origins.add(publicUrl);
  }

  return ({ headers, url = "" }) => {
    // A page can point its own name at this machine (DNS rebinding), but it cannot hide that name.
    const host = headers.host?.toLowerCase() ?? "";
    const [, ipv6, name = ipv6 ?? ""] = HOST_HEADER.exec(host) ?? [];
    if (!isIP(name) && !hosts.has(name)) {
      return forbidden(`The Host ${JSON.stringify(host)} is not allowed. Add its name to --allowed-hosts.`);
    }

    const { origin } = headers;
    if (origin === undefined) {
      // A foreign page's images, scripts and frames come with no Origin. Its links are fine.
      const foreign = headers["sec-fetch-site"] === "cross-site" || headers["sec-fetch-site"] === "same-site";
      if (foreign && headers["sec-fetch-dest"] !== "document")
        return forbidden("Another site may not embed this one.");
    } else if (origin !== `http://${host}` && origin !== `https://${host}` && !origins.has(origin)) {
      return forbidden(`The Origin ${JSON.stringify(origin)} is not allowed. Add it to --allowed-origins.`);
    }

    const [path = ""] = url.split("?", 1);
    if (path.startsWith("/") && isDecodable(path)) return undefined;
    return { status: 400, code: "INVALID_ARGUMENT", message: "The path is not valid URL-encoded UTF-8" };
  };
}

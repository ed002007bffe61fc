/** Keeps other sites' pages from driving the broker, with no login or with one that the browser remembers. */
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { LoginPolicy } from "../../engine/admin/gate/logins";
import { isCertified } from "../../engine/protocols/transport/certificate-name";
import type { Settings } from "../config/settings";

export interface Refusal {
  readonly status: number;
  readonly code: string;
  readonly message: string;
}

/** Returns why the request is refused, if it is. */
export type Guard = (
  request: Pick<IncomingMessage, "headers" | "url"> & { readonly socket?: object },
  protocol: "http" | "mqtt",
) => Promise<Refusal | undefined>;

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

export function isOwnOrigin(
  { origin, host = "" }: IncomingHttpHeaders,
  publicUrl: string | undefined,
): boolean {
  return (
    origin !== undefined &&
    (origin === publicUrl || origin.replace(/^https?:\/\//, "") === host.toLowerCase())
  );
}

export function createGuard(
  {
    allowedHosts,
    allowedOrigins,
    publicUrl,
  }: Pick<Settings, "allowedHosts" | "allowedOrigins" | "publicUrl">,
  advertisedHost: string,
  loginPolicy: () => Promise<LoginPolicy>,
): Guard {
  const hosts = new Set(["localhost", advertisedHost, ...allowedHosts]);
  const origins = new Set(allowedOrigins);
  if (publicUrl) hosts.add(new URL(publicUrl).hostname);

  return async ({ headers, url = "", socket }, protocol) => {
    const needsLogin = await loginPolicy();
    const { origin } = headers;
    const isOpenToPage = protocol === "mqtt" && origin !== undefined && !needsLogin.mqtt;
    // A page can point its own name at this machine (DNS rebinding), but it cannot hide that name.
    const host = headers.host?.toLowerCase() ?? "";
    const [, ipv6, name = ipv6 ?? ""] = HOST_HEADER.exec(host) ?? [];
    if ((!needsLogin.http || isOpenToPage) && !isIP(name) && !hosts.has(name)) {
      return forbidden(`The Host ${JSON.stringify(host)} is not allowed. Add its name to --allowed-hosts.`);
    }

    // MQTT's login is in its packets, where no browser adds one unasked. It does add a certificate.
    if (protocol === "mqtt" && needsLogin.mqtt && !(socket && isCertified(socket))) return undefined;
    if (origin === undefined) {
      // A foreign page's images, scripts and frames come with no Origin. Its links are fine.
      const foreign = headers["sec-fetch-site"] === "cross-site" || headers["sec-fetch-site"] === "same-site";
      if (foreign && headers["sec-fetch-dest"] !== "document")
        return forbidden("Another site may not embed this one.");
    } else if (!isOwnOrigin(headers, publicUrl) && !origins.has(origin)) {
      return forbidden(`The Origin ${JSON.stringify(origin)} is not allowed. Add it to --allowed-origins.`);
    }

    const [path = ""] = url.split("?", 1);
    if (path.startsWith("/") && isDecodable(path)) return undefined;
    return { status: 400, code: "INVALID_ARGUMENT", message: "The path is not valid URL-encoded UTF-8" };
  };
}

/** Lets a request on to the console or the API once it is known who sends it. All but a few paths need a login. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { TLSSocket } from "node:tls";
import type { Claim } from "../../engine/access/types";
import { BrokerError, type ErrorCode, hasCode } from "../../engine/common/errors";
import type { AddressOf } from "./client-address";
import { POLICY_HEADER, pagePolicy } from "./content-policy";
import { credentialsOf } from "./credentials";
import { isOwnOrigin } from "./guard";
import type { Application } from "./listener";
import type { LoginCache } from "./login-cache";

/** These get the claim of nobody, which the engine refuses wherever a login is needed. */
const OPEN = /^\/(api\/v1\/(health|ready)|login|icon\.svg|_next\/static\/.+)$/;
const SESSION_PATH = "/api/session";
const DATA = /^\/(api\/(?!docs\/?$)|metrics$|_next\/static\/)/;
const API = /^\/(api\/|metrics$)/;
const NOBODY: Claim = { protocol: "http", user: null };

const STATUSES: Partial<Record<ErrorCode, number>> = {
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  TOO_MANY_ATTEMPTS: 429,
};

export interface Visitor {
  readonly claim: Claim;
  readonly address: string;
  /** A page of the console sent it. */
  readonly isConsole: boolean;
  /** Between the browser and the node or its proxy. */
  readonly isHttps: boolean;
}

export type Api = (request: IncomingMessage, response: ServerResponse, visitor: Visitor) => Promise<void>;

export interface WallOptions {
  readonly logins: LoginCache;
  readonly addressOf: AddressOf;
  readonly publicUrl: string | undefined;
  readonly dev: boolean;
}

function refuse(
  { headers }: IncomingMessage,
  response: ServerResponse,
  { code, message }: BrokerError,
): void {
  // A browser answers the offer of Basic with a password prompt of its own.
  const isBrowser = (headers["sec-fetch-site"] ?? headers.referer ?? headers.cookie) !== undefined;
  const offers = [...(isBrowser ? [] : ['Basic realm="BraidMQ", charset="UTF-8"']), 'Bearer realm="BraidMQ"'];
  if (code === "UNAUTHENTICATED") response.setHeader("www-authenticate", offers);
  response.writeHead(STATUSES[code] ?? 503, { "content-type": "application/json" });
  response.end(JSON.stringify({ code, message }));
}

/** The address is relative, so it holds behind any proxy. */
function sendToLogin({ url = "/" }: IncomingMessage, response: ServerResponse): void {
  // Next's router adds this to what it fetches.
  const next = url.replace(/[?&]_rsc(=[^&]*)?$/, "");
  const location = next === "/" ? "/login" : `/login?next=${encodeURIComponent(next)}`;
  response.writeHead(303, { location, "cache-control": "no-store" }).end();
}

export function behindLogin(pages: Application, api: Api, options: WallOptions): Application {
  const { logins, addressOf, publicUrl, dev } = options;

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, method = "", url = "" } = request;
    const [path = ""] = url.split("?", 1);
    const isPage = !DATA.test(path);
    const address = addressOf(request);
    const isOwnPage = headers["sec-fetch-site"] === "same-origin" || isOwnOrigin(headers, publicUrl);
    const isOpen = OPEN.test(path) || (path === SESSION_PATH && method === "POST");
    let claim = NOBODY;
    try {
      if (!isOpen) claim = await logins.claimOf(credentialsOf(request, isOwnPage), address);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      const asksForPage = isPage && method === "GET" && hasCode(error, "UNAUTHENTICATED");
      return asksForPage ? sendToLogin(request, response) : refuse(request, response, error);
    }

    if (isPage) {
      headers[POLICY_HEADER] = pagePolicy(dev);
      response.setHeader(POLICY_HEADER, headers[POLICY_HEADER]);
    } else if (!path.startsWith("/_next/")) {
      response.setHeader("cache-control", "no-store");
    }
    if (!API.test(path)) return pages.handle(request, response);
    // A page that was reached around the proxy says so in its origin, and could not keep a Secure cookie.
    const isHttps = request.socket instanceof TLSSocket || /^https:/.test(headers.origin ?? publicUrl ?? "");
    return api(request, response, { claim, address, isConsole: isOwnPage, isHttps });
  }

  return { ...pages, handle };
}

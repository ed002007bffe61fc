/** Where a client's requests go, and with which login. */
import type { ClientOptions } from ".";

const DEFAULT_URL = "http://127.0.0.1:3000";
/** JSON-RPC's code for an error of the server's own. */
const SERVER_ERROR = -32_000;

type Environment = Readonly<Record<string, string | undefined>>;

/** A bare `/`, `#` or `?` in a password would make the user's name the host. */
const hasBrokenLogin = ({ username, password, pathname, search, hash }: URL): boolean =>
  (pathname + search + hash).includes("@") || /%(?![\da-f]{2})/i.test(`${username}:${password}`);

function addressOf(given: string | URL): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !hasBrokenLogin(url)) return url;
  const shown = `${given}`.replace(/^(\w+:\/\/)?.*@/s, "$1***@");
  const hint = shown.includes("@") ? ". In a password, write / # ? % as %2F %23 %3F %25" : "";
  throw new TypeError(
    `A node's address is a URL such as ${DEFAULT_URL}, not ${JSON.stringify(shown)}${hint}`,
  );
}

function basic(user: string, password: string): string {
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

function authorizationOf(options: ClientOptions, url: URL, environment: Environment): string | undefined {
  const { token, user, password } = options;
  if ((user === undefined) !== (password === undefined))
    throw new TypeError("A login needs both a user and a password");
  if (user !== undefined && token !== undefined) throw new TypeError("Give a token or a password, not both");
  if (user !== undefined && password !== undefined) return basic(user, password);
  if (token === undefined && url.username)
    return basic(decodeURIComponent(url.username), decodeURIComponent(url.password));
  const secret = (token ?? environment.BRAIDMQ_TOKEN)?.trim();
  // `Headers` would put the token in its own refusal.
  if (secret && !/^[!-~]+$/.test(secret))
    throw new TypeError("The token holds a character that no token has");
  return secret ? `Bearer ${secret}` : undefined;
}

/** What is refused before it reaches tRPC, such as a wrong login, comes in REST's form or in a proxy's. */
async function asTrpcRefusal(response: Response, origin: string): Promise<Response> {
  const { status } = response;
  const body = await response.json().catch(() => undefined);
  if (body?.error?.data) return Response.json(body, { status });
  if (typeof body?.code !== "string" || typeof body.message !== "string")
    throw new Error(`${origin} gave status ${status}, in an answer that is not a node's`);
  const data = { httpStatus: status, brokerCode: body.code };
  return Response.json({ error: { code: SERVER_ERROR, message: body.message, data } }, { status });
}

export function connectionOf(
  options: ClientOptions,
  environment: Environment,
): { url: string; fetch: typeof fetch } {
  const address = addressOf(options.url ?? (environment.BRAIDMQ_URL || DEFAULT_URL));
  const authorization = authorizationOf(options, address, environment);
  const { origin, pathname } = address;
  const send = options.fetch ?? fetch;
  return {
    url: `${origin}${pathname.replace(/(\/api\/(v1|trpc))?\/?$/, "")}/api/trpc`,
    async fetch(url, init) {
      const headers = new Headers(init?.headers);
      if (authorization) headers.set("authorization", authorization);
      const response = await send(url, { ...init, headers }).catch((error: Error) => {
        if (init?.signal?.aborted) throw error;
        const cause = (error.cause ?? error) as Error & { code?: string };
        throw new Error(`No answer from ${origin}: ${cause.message || cause.code}`, { cause });
      });
      const isTrpc = /json|event-stream/.test(response.headers.get("content-type") ?? "");
      return response.ok && isTrpc ? response : asTrpcRefusal(response, origin);
    },
  };
}

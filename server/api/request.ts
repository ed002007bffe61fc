/** What a route is given. A Web `Request` and its streams would cost more than the rest of a small call. */
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Caller } from "../../engine/admin/gate/types";
import type { Visitor } from "../http/login-wall";

export class ApiRequest {
  readonly method: string;
  /** Still URL-encoded, and without a slash at its end. */
  readonly path: string;
  readonly query: URLSearchParams;
  /** What the route's `{name}` and the like stand for, decoded. */
  params: Readonly<Record<string, string>> = {};
  private abandoned: AbortController | undefined;

  constructor(
    readonly incoming: IncomingMessage,
    private readonly response: ServerResponse,
    readonly visitor: Visitor,
  ) {
    const { method = "GET", url = "" } = incoming;
    const [path = ""] = url.split("?", 1);
    this.method = method;
    this.path = path.endsWith("/") ? path.slice(0, -1) : path;
    this.query = new URLSearchParams(url.slice(path.length));
  }

  /** Aborts if the client leaves before it has the whole answer. Made on demand, since few calls need one. */
  get signal(): AbortSignal {
    if (this.abandoned) return this.abandoned.signal;
    const abandoned = new AbortController();
    this.abandoned = abandoned;
    if (this.response.destroyed) abandoned.abort();
    else this.response.once("close", () => this.response.writableFinished || abandoned.abort());
    return abandoned.signal;
  }

  callerVia(api: "trpc" | "rest"): Caller {
    const { claim, address, isConsole } = this.visitor;
    return { claim, address, interface: isConsole ? "console" : api };
  }
}

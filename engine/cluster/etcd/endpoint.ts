import * as http from "node:http";
import * as https from "node:https";
import type { EtcdOptions } from "../types";
import { EtcdError, errorOfAnswer, errorOfSocket, failedAs } from "./etcd-error";

const LOGIN_TIMEOUT_MS = 5_000;
const MAX_QUOTED_CHARACTERS = 200;

export interface Exchange<Message> {
  readonly path: string;
  readonly body: object;
  /** For the first message. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  /** An error that it throws ends the exchange. */
  onMessage(message: Message): void;
}

/** A stream wraps each message in `result`, and an error's text in an object. */
interface Envelope {
  readonly result?: { readonly cancel_reason?: string };
  readonly error?: string | { readonly message: string };
  readonly message?: string;
}

/** One member's JSON gateway: its connections, and the login that it knows. */
export class Endpoint {
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private token: Promise<string> | undefined;

  constructor(
    private readonly url: URL,
    tls: https.AgentOptions,
    private readonly login: EtcdOptions["login"],
  ) {
    this.transport = url.protocol === "https:" ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, noDelay: true, ...tls });
  }

  /** Resolves when the answer has ended. */
  async exchange<Message>(exchange: Exchange<Message>): Promise<void> {
    if (!this.login) return this.send(exchange);
    for (let mayRepeat = true; ; mayRepeat = false) {
      this.token ??= this.logIn(this.login);
      const token = this.token;
      const forgetToken = (): void => {
        if (this.token === token) this.token = undefined;
      };
      const authorization = await token.catch((error) => {
        forgetToken();
        throw failedAs(error, "unanswered") ? new EtcdError("unsent", error.message) : error;
      });
      try {
        return await this.send(exchange, { authorization });
      } catch (error) {
        // A watch reports an expired token as a lack of permission.
        if (!failedAs(error, "loggedOut", "misconfigured")) throw error;
        forgetToken();
        if (!mayRepeat) throw error;
      }
    }
  }

  close(): void {
    this.agent.destroy();
  }

  private async logIn({ user, password }: NonNullable<EtcdOptions["login"]>): Promise<string> {
    let token = "";
    await this.send<{ token: string }>({
      path: "auth/authenticate",
      body: { name: user, password },
      timeoutMs: LOGIN_TIMEOUT_MS,
      onMessage: (answer) => {
        token = answer.token;
      },
    });
    return token;
  }

  private send<Message>(exchange: Exchange<Message>, headers?: http.OutgoingHttpHeaders): Promise<void> {
    const { path, body, timeoutMs, signal, onMessage } = exchange;
    const { origin } = this.url;
    return new Promise((resolve, reject) => {
      const request = this.transport.request(new URL(`/v3/${path}`, this.url), {
        method: "POST",
        agent: this.agent,
        ...(signal && { signal }),
        // Without it, a member that is cut off from the others keeps a watch open and silent.
        headers: { "grpc-metadata-hasleader": "true", ...headers },
      });
      let connected = false;
      let answered = false;
      let failed = false;
      const fail = (error: unknown): void => {
        failed = true;
        clearTimeout(timer);
        reject(error);
        request.destroy();
      };
      const onBroken = (error: Error): void => fail(errorOfSocket(origin, error, connected));
      const onLate = (): void => {
        if (!answered) onBroken(new Error(`no answer in ${timeoutMs} ms`));
      };
      // If it was this process that stalled, the answer is waiting, and is read before the immediate runs.
      const timer = setTimeout(() => setImmediate(onLate), timeoutMs);

      request.on("error", onBroken);
      request.on("socket", (socket) => {
        if (!socket.connecting) connected = true;
        else socket.once("connect", () => (connected = true));
      });
      request.on("response", (response) => {
        const onLine = (line: string): void => {
          if (line === "" || failed) return;
          answered = true;
          clearTimeout(timer);
          try {
            onMessage(unwrap(origin, line, response.statusCode as number) as Message);
          } catch (error) {
            fail(error);
          }
        };
        let partial = "";
        response.setEncoding("utf8").on("error", onBroken);
        response.on("data", (text: string) => {
          const lines = text.split("\n");
          lines[0] = partial + lines[0];
          partial = lines.pop() as string;
          for (const line of lines) onLine(line);
        });
        response.on("end", () => {
          onLine(partial);
          if (answered) resolve();
          else onBroken(new Error(`an empty answer with status ${response.statusCode}`));
        });
      });
      request.end(JSON.stringify(body));
    });
  }
}

function unwrap(origin: string, line: string, status: number): unknown {
  let envelope: Envelope;
  try {
    envelope = JSON.parse(line);
  } catch {
    throw errorOfAnswer(origin, line.slice(0, MAX_QUOTED_CHARACTERS), status);
  }
  const { result, error, message } = envelope;
  const problem = result?.cancel_reason ?? message ?? (typeof error === "object" ? error.message : error);
  if (problem || status !== 200) throw errorOfAnswer(origin, problem ?? `status ${status}`);
  return result ?? envelope;
}

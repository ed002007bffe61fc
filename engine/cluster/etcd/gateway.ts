import { readFileSync } from "node:fs";
import { createSecureContext, type SecureContext } from "node:tls";
import { BrokerError, messageOf } from "../../common/errors";
import type { EtcdOptions } from "../types";
import { Endpoint, type Exchange } from "./endpoint";
import { EtcdError, failedAs } from "./etcd-error";

const TIMEOUT_MS = 3_000;

export interface CallOptions {
  /** Whether it may run twice. Any other request moves on to the next member only if it was never sent. */
  readonly repeatable: boolean;
  /** For each member tried. */
  readonly timeoutMs?: number;
}

/** etcd's JSON gateway. Requests stay with one member until it fails them. */
export class Gateway {
  /** Called when requests move to another member. A stream stays where it is. */
  onMoved = (): void => {};

  private readonly endpoints: Endpoint[];
  private current = 0;
  private closed = false;

  constructor({ endpoints, login, tls }: Pick<EtcdOptions, "endpoints" | "login" | "tls">) {
    const secureContext = tls && loadCertificates(tls);
    this.endpoints = endpoints.map((text) => {
      const url = URL.canParse(text) ? new URL(text) : undefined;
      if (url?.protocol !== "https:" && (secureContext || url?.protocol !== "http:")) {
        const schemes = secureContext ? "https://, since certificates are set" : "http:// or https://";
        throw new BrokerError("CANNOT_START", `The etcd URL "${text}" must start with ${schemes}`);
      }
      return new Endpoint(url as URL, secureContext ? { secureContext } : {}, login);
    });
  }

  async call<Answer>(path: string, body: object, options: CallOptions): Promise<Answer> {
    const { repeatable, timeoutMs = TIMEOUT_MS } = options;
    let answer: Answer | undefined;
    const onMessage = (message: Answer): void => {
      answer = message;
    };
    const errors: unknown[] = [];
    for (const first = this.current; errors.length < this.endpoints.length; ) {
      try {
        await this.exchange((first + errors.length) % this.endpoints.length, {
          path,
          body,
          timeoutMs,
          onMessage,
        });
        return answer as Answer;
      } catch (error) {
        const tryNext =
          failedAs(error, "unsent", "misconfigured") || (repeatable && failedAs(error, "unanswered"));
        if (!tryNext) throw error;
        errors.push(error);
      }
    }
    throw errors.find((error) => failedAs(error, "misconfigured")) ?? errors[0];
  }

  /** Resolves or rejects when the stream ends. */
  stream<Message>(exchange: Omit<Exchange<Message>, "timeoutMs">): Promise<void> {
    return this.exchange(this.current, { ...exchange, timeoutMs: TIMEOUT_MS });
  }

  /** Fails all that is under way. */
  close(): void {
    this.closed = true;
    for (const endpoint of this.endpoints) endpoint.close();
  }

  private async exchange<Message>(index: number, exchange: Exchange<Message>): Promise<void> {
    if (this.closed) throw new EtcdError("unsent", "this node has left the cluster");
    try {
      await (this.endpoints[index] as Endpoint).exchange(exchange);
    } catch (error) {
      const isMembersFault =
        failedAs(error, "unsent", "unanswered", "misconfigured") && !exchange.signal?.aborted;
      if (isMembersFault && this.current === index && this.endpoints.length > 1) {
        this.current = (index + 1) % this.endpoints.length;
        this.onMoved();
      }
      throw error;
    }
  }
}

function loadCertificates({ ca, cert, key }: NonNullable<EtcdOptions["tls"]>): SecureContext | undefined {
  if (!(ca || cert || key)) return undefined;
  try {
    if (!cert !== !key) throw new Error("a client certificate and its key must be given together");
    const read = (path: string | undefined): Buffer | undefined => (path ? readFileSync(path) : undefined);
    return createSecureContext({ ca: read(ca), cert: read(cert), key: read(key) });
  } catch (cause) {
    throw new BrokerError("CANNOT_START", `Cannot load the certificates for etcd: ${messageOf(cause)}`, {
      cause,
    });
  }
}

import type { Connection } from "../socket/connection";
import { ProtocolError, type Session } from "../socket/types";
import { audited, isAudited } from "./access/audit";
import { GUARDS } from "./access/guards";
import { KafkaLogin } from "./access/login";
import { Rights } from "./access/rights";
import type { KafkaNode, RequestContext } from "./context";
import type { Endpoint } from "./endpoint";
import { VERSION_TOO_NEW } from "./handlers/api-versions";
import { ProducePipeline } from "./handlers/produce";
import { LongPoll } from "./long-poll";
import type { KafkaServices } from "./services";
import { WriteGate } from "./transactions/write-gate";
import { APIS } from "./wire/apis";
import { type Codec, codecFor, SIZE_BYTES } from "./wire/codec";
import type { Api } from "./wire/schema";
import { WireReader } from "./wire/wire-reader";

export const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
/** Of all requests together. */
export const MAX_BYTES_BEFORE_LOGIN = 64 * 1024;
const LOGIN_TIMEOUT_MS = 10_000;
/** What a pending Produce costs beside its bytes, so that tiny ones cannot pile up without bound. */
const PRODUCE_OVERHEAD_BYTES = 256;
const MAX_TOPICS_ENCODED_AT_ONCE = 500;

type Response = object & { readonly topics?: readonly unknown[]; readonly resources?: readonly unknown[] };
type AnyHandler = (request: never, context: RequestContext) => Promise<Response>;
type AnyGuard = (
  request: never,
  context: RequestContext,
  handle: (request: unknown) => never,
) => Promise<Response>;
type Routed = keyof KafkaServices["handlers"];

const NAMES_BY_KEY = new Map(
  Object.entries(APIS).flatMap(([name, api]) =>
    name === "Produce" ? [] : [[api.key, name as Routed] as const],
  ),
);

const KEYS_BEFORE_LOGIN = [APIS.ApiVersions.key, APIS.SaslHandshake.key, APIS.SaslAuthenticate.key];

const serves = (api: Api, version: number): boolean => api.minVersion <= version && version <= api.maxVersion;

/**
 * One Kafka connection. Requests take effect and are answered in the order they came: Produce requests overlap
 * each other, and any other request runs alone.
 */
export class KafkaSession implements Session {
  private readonly ending = new AbortController();
  private readonly reader = new WireReader();
  private readonly longPoll = new LongPoll();
  private readonly produces: ProducePipeline;
  private readonly login: KafkaLogin;
  private readonly rights: Rights;
  private isRunningAlone = false;
  private bytesBeforeLogin = 0;
  private loginTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly node: KafkaNode,
    readonly endpoint: Endpoint,
    private readonly services: KafkaServices,
    private readonly connection: Connection,
  ) {
    const gate = new WriteGate(services.transactions.confirmations);
    this.login = new KafkaLogin(node.broker.access, connection);
    this.rights = new Rights(node.broker.access, connection, node.logger);
    this.produces = new ProducePipeline(node.broker, endpoint, gate, this.rights, connection);
    // Once the connection is whole.
    queueMicrotask(() => {
      this.login.tryAnonymous();
      if (!connection.identity)
        this.loginTimer = setTimeout(() => this.onLoginDue(), LOGIN_TIMEOUT_MS).unref();
    });
  }

  get busy(): boolean {
    return this.isRunningAlone || !this.produces.isEmpty;
  }

  frameSize(bytes: Buffer, at: number, end: number): number {
    if (end - at < SIZE_BYTES) return 0;
    const size = bytes.readUInt32BE(at);
    if (size <= MAX_REQUEST_BYTES) {
      // Of a stranger's request that is too long only the size is gathered, and `onFrame` refuses that.
      const isTooLong = !this.connection.identity && this.bytesBeforeLogin + size > MAX_BYTES_BEFORE_LOGIN;
      return isTooLong ? SIZE_BYTES : SIZE_BYTES + size;
    }
    throw new ProtocolError(
      `A request claims ${size} bytes, over the limit of ${MAX_REQUEST_BYTES}. Is the client speaking TLS or HTTP?`,
    );
  }

  onFrame(bytes: Buffer, start: number, end: number): boolean {
    if (this.isRunningAlone) return false;
    const { reader, login } = this;
    if (!this.connection.identity) {
      if (end - start === SIZE_BYTES) {
        void this.runAlone(login.withoutSasl());
        return false;
      }
      this.bytesBeforeLogin += end - start;
    }
    if (login.hasBareTokens) {
      void this.runAlone(login.answerBare(Buffer.from(bytes.subarray(start + SIZE_BYTES, end))));
      return true;
    }
    reader.open(bytes, start + SIZE_BYTES, end);
    const key = reader.int16();
    const version = reader.int16();
    const correlationId = reader.int32();
    const { client } = this.connection;
    client.id = reader.clientId(client.id);
    if (!login.isDone && !KEYS_BEFORE_LOGIN.includes(key)) {
      reader.close();
      void this.runAlone(login.withoutSasl());
      return false;
    }
    const isTaken =
      key === APIS.Produce.key && serves(APIS.Produce, version)
        ? this.startProduce(version, correlationId, end - start + PRODUCE_OVERHEAD_BYTES)
        : this.startOther(key, version, correlationId);
    reader.close();
    return isTaken;
  }

  onEnding(): void {
    clearTimeout(this.loginTimer);
    this.longPoll.cancel();
    this.node.fetchSessions.closeFor(this.longPoll);
    this.ending.abort();
  }

  /** The time that its password waits to be checked is not held against a client. */
  private onLoginDue(): void {
    if (this.connection.identity) return;
    if (this.isRunningAlone) this.loginTimer?.refresh();
    else void this.runAlone(this.login.withoutSasl());
  }

  private startProduce(version: number, correlationId: number, costBytes: number): boolean {
    if (!this.connection.reserve(costBytes)) return false;
    const codec = codecFor(APIS.Produce, version);
    const appending = this.produces.start(codec.readRequest(this.reader), codec, correlationId, costBytes);
    if (appending) void this.runAlone(appending);
    return true;
  }

  private startOther(key: number, version: number, correlationId: number): boolean {
    if (!this.produces.isEmpty) return false;
    const { node, endpoint, longPoll, connection, login, rights } = this;
    const name = NAMES_BY_KEY.get(key);
    if (name && serves(APIS[name], version)) {
      const codec = codecFor(APIS[name] as Api, version);
      const handle: AnyHandler = this.services.handlers[name];
      const context = {
        node,
        endpoint,
        client: connection.client,
        connection,
        login,
        rights,
        version,
        longPoll,
        ending: this.ending.signal,
      };
      const guard: AnyGuard = GUARDS[name];
      const request = codec.readRequest(this.reader) as never;
      const serve = (allowed: never): Promise<Response> => handle(allowed, context);
      const guarded = (next: typeof serve): Promise<Response> =>
        connection.identity?.isUnrestricted ? next(request) : guard(request, context, next as never);
      const answering = isAudited(name, request)
        ? audited(name, request, context, guarded, serve)
        : guarded(serve);
      void this.runAlone(answering.then((response) => this.answer(codec, correlationId, response)));
    } else if (key === APIS.ApiVersions.key) {
      codecFor(APIS.ApiVersions, 0).writeResponse(connection.output, correlationId, VERSION_TOO_NEW);
      connection.wake();
    } else {
      throw new ProtocolError(`Version ${version} of API ${key} is not served`);
    }
    return true;
  }

  private answer(codec: Codec, correlationId: number, response: Response): Promise<void> | void {
    const { output } = this.connection;
    return ((response.topics ?? response.resources)?.length ?? 0) > MAX_TOPICS_ENCODED_AT_ONCE
      ? codec.writeResponseInSlices(output, correlationId, response)
      : codec.writeResponse(output, correlationId, response);
  }

  private async runAlone(work: Promise<void>): Promise<void> {
    this.isRunningAlone = true;
    try {
      await work;
      if (this.login.hasFailed) this.connection.end();
    } catch (error) {
      this.connection.fail(error);
    }
    this.isRunningAlone = false;
    this.connection.wake();
  }
}

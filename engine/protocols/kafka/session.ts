import type { Connection } from "../socket/connection";
import { ProtocolError, type Session } from "../socket/types";
import type { Handler, KafkaNode, RequestContext } from "./context";
import { apiVersions, VERSION_TOO_NEW } from "./handlers/api-versions";
import { createTopics } from "./handlers/create-topics";
import { deleteTopics } from "./handlers/delete-topics";
import { fetch } from "./handlers/fetch";
import { findCoordinator } from "./handlers/find-coordinator";
import { initProducerId } from "./handlers/init-producer-id";
import { listOffsets } from "./handlers/list-offsets";
import { metadata } from "./handlers/metadata";
import { ProducePipeline } from "./handlers/produce";
import { LongPoll } from "./long-poll";
import { APIS, type ApiName } from "./wire/apis";
import { type Codec, codecFor, SIZE_BYTES } from "./wire/codec";
import type { Api } from "./wire/schema";
import { WireReader } from "./wire/wire-reader";

export const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
/** What a pending Produce costs beside its bytes, so that tiny ones cannot pile up without bound. */
const PRODUCE_OVERHEAD_BYTES = 256;
const MAX_TOPICS_ENCODED_AT_ONCE = 500;

const HANDLERS: { readonly [Name in Exclude<ApiName, "Produce">]: Handler<Name> } = {
  Fetch: fetch,
  ListOffsets: listOffsets,
  Metadata: metadata,
  FindCoordinator: findCoordinator,
  ApiVersions: apiVersions,
  CreateTopics: createTopics,
  DeleteTopics: deleteTopics,
  InitProducerId: initProducerId,
};

type Response = object & { readonly topics?: readonly unknown[] };

interface Route {
  readonly api: Api;
  readonly handle: (request: never, context: RequestContext) => Promise<Response>;
}

const ROUTES = new Map<number, Route>(
  Object.entries(HANDLERS).map(([name, handle]) => {
    const api = APIS[name as ApiName];
    return [api.key, { api, handle }];
  }),
);

const serves = (api: Api, version: number): boolean => api.minVersion <= version && version <= api.maxVersion;

/**
 * One Kafka connection. Requests take effect and are answered in the order they came: Produce requests overlap
 * each other, and any other request runs alone.
 */
export class KafkaSession implements Session {
  private readonly reader = new WireReader();
  private readonly longPoll = new LongPoll();
  private readonly produces: ProducePipeline;
  private isRunningAlone = false;

  constructor(
    private readonly node: KafkaNode,
    private readonly connection: Connection,
  ) {
    this.produces = new ProducePipeline(node.broker, connection);
  }

  get busy(): boolean {
    return this.isRunningAlone || !this.produces.isEmpty;
  }

  frameSize(bytes: Buffer, at: number, end: number): number {
    if (end - at < SIZE_BYTES) return 0;
    const size = bytes.readUInt32BE(at);
    if (size <= MAX_REQUEST_BYTES) return SIZE_BYTES + size;
    throw new ProtocolError(
      `A request claims ${size} bytes, over the limit of ${MAX_REQUEST_BYTES}. Is the client speaking TLS or HTTP?`,
    );
  }

  onFrame(bytes: Buffer, start: number, end: number): boolean {
    if (this.isRunningAlone) return false;
    const { reader } = this;
    reader.open(bytes, start + SIZE_BYTES, end);
    const key = reader.int16();
    const version = reader.int16();
    const correlationId = reader.int32();
    const isTaken =
      key === APIS.Produce.key && serves(APIS.Produce, version)
        ? this.startProduce(version, correlationId, end - start + PRODUCE_OVERHEAD_BYTES)
        : this.startOther(key, version, correlationId);
    reader.close();
    return isTaken;
  }

  onEnding(): void {
    this.longPoll.cancel();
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
    const { node, longPoll, connection } = this;
    const route = ROUTES.get(key);
    if (route && serves(route.api, version)) {
      const codec = codecFor(route.api, version);
      const answering = route.handle(codec.readRequest(this.reader) as never, { node, version, longPoll });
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
    return (response.topics?.length ?? 0) > MAX_TOPICS_ENCODED_AT_ONCE
      ? codec.writeResponseInSlices(output, correlationId, response)
      : codec.writeResponse(output, correlationId, response);
  }

  private async runAlone(work: Promise<void>): Promise<void> {
    this.isRunningAlone = true;
    try {
      await work;
    } catch (error) {
      this.connection.fail(error);
    }
    this.isRunningAlone = false;
    this.connection.wake();
  }
}

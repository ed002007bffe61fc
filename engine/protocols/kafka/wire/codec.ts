/**
 * A request is: int32 size, int16 API key, int16 version, int32 correlation id, client id, tagged fields, body.
 * A response is: int32 size, int32 correlation id, tagged fields, body.
 */
import { Pacer } from "../../../common/pacer";
import { Output } from "../../socket/output";
import { APIS } from "./apis";
import {
  compileDecoder,
  compileEncoder,
  compileStepwiseEncoder,
  type Decoder,
  type Dialect,
  type Encoder,
  type StepwiseEncoder,
} from "./compile";
import type { Api, Sparse } from "./schema";
import type { WireReader } from "./wire-reader";

export const SIZE_BYTES = 4;

/** The broker's side of one version of one API. */
export class Codec<Request = unknown, Response = unknown> implements Dialect {
  readonly flexible: boolean;
  /** A client must be able to read an ApiVersions response before it knows what the broker speaks. */
  readonly tagsResponseHeader: boolean;
  private readonly decode: Decoder<Request>;
  private readonly encode: Encoder<Response>;
  private encodeStepwise: StepwiseEncoder<Response> | undefined;

  constructor(
    private readonly api: Api<Request, Response>,
    readonly version: number,
  ) {
    this.flexible = version >= api.flexibleSince;
    this.tagsResponseHeader = this.flexible && api.key !== APIS.ApiVersions.key;
    this.decode = compileDecoder(api.request, this);
    this.encode = compileEncoder(api.response, this);
  }

  /** `reader` stands after the client id. */
  readRequest(reader: WireReader): Request {
    if (this.flexible) reader.skipTaggedFields();
    return this.decode(reader);
  }

  writeResponse(output: Output, correlationId: number, response: Sparse<Response>): void {
    this.frame(output, correlationId, this.encode, response);
  }

  /** For a response so long that encoding it at once would hold up every other client. */
  async writeResponseInSlices(
    output: Output,
    correlationId: number,
    response: Sparse<Response>,
  ): Promise<void> {
    this.encodeStepwise ??= compileStepwiseEncoder(this.api.response, this);
    const body = new Output();
    const pacer = new Pacer();
    for (const _ of this.encodeStepwise(body, response)) if (pacer.due) await pacer.rest();
    this.frame(output, correlationId, writeChunks, body.chunks());
  }

  private frame<Body>(
    output: Output,
    correlationId: number,
    write: (output: Output, body: Body) => void,
    body: Body,
  ): void {
    const sizeAt = output.int32(0);
    const sizeBefore = output.size;
    output.int32(correlationId);
    if (this.tagsResponseHeader) output.int8(0);
    write(output, body);
    output.patchInt32(sizeAt, output.size - sizeBefore);
  }
}

function writeChunks(output: Output, chunks: readonly Buffer[]): void {
  for (const chunk of chunks) output.bytes(chunk);
}

const compiled: Codec[][] = [];

/** Compiles on first use. */
export function codecFor<Request, Response>(
  api: Api<Request, Response>,
  version: number,
): Codec<Request, Response> {
  compiled[api.key] ??= [];
  const versions = compiled[api.key] as Codec<Request, Response>[];
  versions[version] ??= new Codec(api, version);
  return versions[version];
}

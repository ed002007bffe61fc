/** Just enough of a Kafka client for the demo: one request at a time, over a real socket. */
import type { Socket } from "node:net";
import { APIS } from "../../engine/protocols/kafka/wire/apis";
import { SIZE_BYTES } from "../../engine/protocols/kafka/wire/codec";
import { compileDecoder, compileEncoder } from "../../engine/protocols/kafka/wire/compile";
import type { Api, Sparse } from "../../engine/protocols/kafka/wire/schema";
import { WireReader } from "../../engine/protocols/kafka/wire/wire-reader";
import { Output } from "../../engine/protocols/socket/output";
import { connectToOwn, type OwnAddress } from "../own-clients";

const CORRELATION_ID_BYTES = 4;
const FETCH_BYTES = 1024 * 1024;

export function clientCodec<Request, Response>(api: Api<Request, Response>, version: number, clientId = "") {
  const flexible = version >= api.flexibleSince;
  const encode = compileEncoder(api.request, { version, flexible });
  const decode = compileDecoder(api.response, { version, flexible });
  return {
    write(request: Sparse<Request>): Buffer {
      const output = new Output();
      const sizeAt = output.int32(0);
      output.int16(api.key);
      output.int16(version);
      output.int32(0); // correlation id
      output.int16(clientId.length);
      output.utf8(clientId, clientId.length);
      if (flexible) output.int8(0); // tagged fields
      encode(output, request);
      output.patchInt32(sizeAt, output.size - SIZE_BYTES);
      return Buffer.concat(output.chunks());
    },
    read(frame: Buffer, start = SIZE_BYTES, end = frame.length): Response {
      const reader = new WireReader();
      reader.open(frame, start + CORRELATION_ID_BYTES, end);
      if (flexible) reader.skipTaggedFields();
      return decode(reader);
    },
  };
}

const PRODUCE = clientCodec(APIS.Produce, 7, "demo-app");
const FETCH = clientCodec(APIS.Fetch, 11, "demo-app");

export class KafkaClient {
  private readonly socket: Socket;
  private readonly chunks: AsyncIterator<Buffer>;

  constructor(address: OwnAddress) {
    // An error reaches the next request, through the iterator.
    this.socket = connectToOwn(address).on("error", () => {});
    this.chunks = this.socket[Symbol.asyncIterator]();
  }

  async produce(name: string, partitions: { index: number; records: Buffer }[]): Promise<void> {
    const { topics } = await this.call(PRODUCE, {
      acks: -1,
      timeoutMs: 5000,
      topics: [{ name, partitions }],
    });
    const failed = topics[0]?.partitions.find(({ errorCode }) => errorCode !== 0);
    if (failed) throw new Error(`Kafka error ${failed.errorCode}`);
  }

  /** Reads from `offsets`, one for each partition, and returns where each partition now ends. */
  async fetch(name: string, offsets: number[]): Promise<number[]> {
    const partitions = offsets.map((fetchOffset, index) => ({ index, fetchOffset, maxBytes: FETCH_BYTES }));
    const { topics } = await this.call(FETCH, { topics: [{ name, partitions }] });
    return topics[0]?.partitions.map(({ highWatermark }) => Math.max(0, highWatermark)) ?? offsets;
  }

  async call<Request, Response>(
    codec: ReturnType<typeof clientCodec<Request, Response>>,
    request: Sparse<Request>,
  ): Promise<Response> {
    return codec.read(await this.exchange(codec.write(request)));
  }

  private async exchange(request: Buffer): Promise<Buffer> {
    this.socket.write(request);
    let frame = Buffer.alloc(0);
    while (frame.length < SIZE_BYTES || frame.length < SIZE_BYTES + frame.readInt32BE()) {
      const { done, value } = await this.chunks.next();
      if (done) throw new Error("The Kafka connection closed");
      frame = Buffer.concat([frame, value]);
    }
    return frame;
  }
}

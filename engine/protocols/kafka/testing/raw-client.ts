import { once } from "node:events";
import { connect } from "node:net";
import { FrameReader } from "../../socket/frame-reader";
import { Output } from "../../socket/output";
import { APIS } from "../wire/apis";
import { codecFor } from "../wire/codec";
import { compileDecoder, compileEncoder } from "../wire/compile";
import { WireReader } from "../wire/wire-reader";

/** One request, with its size in front. */
export function encodeRequest(name, body, version = APIS[name].maxVersion, correlationId = 0) {
  const codec = codecFor(APIS[name], version);
  const output = new Output();
  output.int32(0);
  output.int16(APIS[name].key);
  output.int16(version);
  output.int32(correlationId);
  output.int16(4);
  output.utf8("test", 4);
  if (codec.flexible) output.int8(0);
  compileEncoder(APIS[name].request, codec)(output, body);
  output.patchInt32(0, output.size - 4);
  return Buffer.concat(output.chunks());
}

/** A Kafka client that sends exactly what it is told to, and fails on an answer out of order. */
export function connectRawClient(port) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  const awaited = [];
  let nextId = 1;
  const frames = new FrameReader({
    frameSize: (bytes, at, end) => (end - at < 4 ? 0 : 4 + bytes.readInt32BE(at)),
    onFrame(bytes, start, end) {
      awaited.shift().resolve(Buffer.from(bytes.subarray(start + 4, end)));
      return true;
    },
  });
  socket.on("data", (chunk) => frames.push(chunk, chunk.length));
  const closed = once(socket, "close").catch(() => {});
  closed.then(() => {
    for (const { reject } of awaited) reject(new Error("The connection closed"));
  });

  function exchangeFrame(request) {
    socket.write(request);
    return new Promise((resolve, reject) => awaited.push({ resolve, reject }));
  }

  async function exchange(request, name, version) {
    const frame = await exchangeFrame(request);
    const codec = codecFor(APIS[name], version);
    const reader = new WireReader();
    reader.open(frame, 0, frame.length);
    if (reader.int32() !== request.readInt32BE(8)) throw new Error("An answer came out of order");
    if (codec.tagsResponseHeader) reader.skipTaggedFields();
    const response = compileDecoder(APIS[name].response, codec)(reader);
    if (reader.skip(0) !== frame.length) throw new Error("An answer has bytes left over");
    return response;
  }

  const call = (name, body = {}, version = APIS[name].maxVersion) =>
    exchange(encodeRequest(name, body, version, nextId++), name, version);

  return {
    socket,
    closed,
    exchangeFrame,
    exchange,
    call,
    /** This and `fetch` address partition 0, and return its part of the answer. */
    async produce(name, records, { version, acks = -1 } = {}) {
      const { topics } = await call(
        "Produce",
        { acks, topics: [{ name, partitions: [{ records }] }] },
        version,
      );
      return topics[0].partitions[0];
    },
    async fetch(name, fetchOffset, { version, partition, ...request } = {}) {
      const partitions = [{ fetchOffset, maxBytes: 2 ** 20, ...partition }];
      const { topics } = await call(
        "Fetch",
        { minBytes: 1, ...request, topics: [{ name, partitions }] },
        version,
      );
      return topics[0].partitions[0];
    },
  };
}

import { decodeTimestampToTimeSpec, EXT_TIMESTAMP, ExtData, Decoder as PackDecoder } from "@msgpack/msgpack";
import type { Decoder, Json, JsonWriter } from "./json-writer";

/** Extensions stay as they came. The library would cut a timestamp to milliseconds. */
const RAW_EXTENSIONS = {
  tryToEncode: (): null => null,
  decode: (data: Uint8Array, type: number): ExtData => new ExtData(type, data),
};

function unpack(bytes: Uint8Array, keys: unknown[]): unknown {
  const decoder = new PackDecoder({
    useBigInt64: true,
    extensionCodec: RAW_EXTENSIONS,
    // A key becomes its place in `keys`, so that any value can be one and a map keeps its order.
    mapKeyConverter: (key) => keys.push(key) - 1,
  });
  // It allocates each array at its stated size, and has no limit on their sum: 60 KB could ask for gigabytes.
  const inner = decoder as unknown as { pushArrayState(size: number): void };
  const { pushArrayState } = inner;
  let itemCount = 0;
  inner.pushArrayState = (size) => {
    itemCount += size;
    if (itemCount > bytes.length) throw new Error("its arrays claim more items than it has bytes");
    pushArrayState.call(inner, size);
  };
  return decoder.decode(bytes);
}

function extensionOf({ type, data }: ExtData, writer: JsonWriter): Json {
  const spec = type === EXT_TIMESTAMP ? decodeTimestampToTimeSpec(data as Uint8Array) : undefined;
  const time = spec && writer.time(BigInt(spec.sec) * 1_000_000_000n + BigInt(spec.nsec));
  return time ?? writer.object(() => [[writer.scalar(`ext ${type}`), writer.bytes(data as Uint8Array)]]);
}

export const decodeMessagePack: Decoder = (bytes, writer) => {
  const keys: unknown[] = [];
  function write(value: unknown): Json {
    if (value instanceof Uint8Array) return writer.bytes(value);
    if (value instanceof ExtData) return extensionOf(value, writer);
    if (Array.isArray(value)) return writer.list(() => value.map(write));
    if (typeof value !== "object" || value === null) return writer.scalar(value as string | number | null);
    return writer.object(() =>
      Object.entries(value).map(([at, item]) => [write(keys[Number(at)]), write(item)]),
    );
  }
  return { json: write(unpack(bytes, keys)), notes: [] };
};

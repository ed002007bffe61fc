/** Confluent's serializers put a zero byte and the schema's id, as a big-endian int32, before each value. */
const FRAME_BYTES = 5;

export interface Frame {
  readonly body: Uint8Array;
  readonly note: string;
}

export function confluentFrameOf(bytes: Uint8Array): Frame | undefined {
  if (bytes[0] !== 0 || bytes.length < FRAME_BYTES) return undefined;
  const id = new DataView(bytes.buffer, bytes.byteOffset).getInt32(1);
  return { body: bytes.subarray(FRAME_BYTES), note: `Confluent framing, schema id ${id}` };
}

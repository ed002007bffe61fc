/** A message's properties: 16 flags, the highest for the first property, and then those that are present. */
import { ByteReader, malformed } from "./bytes";

export const PROPERTIES = [
  { name: "content-type", type: "shortstr" },
  { name: "content-encoding", type: "shortstr" },
  { name: "headers", type: "table" },
  { name: "delivery-mode", type: "octet" },
  { name: "priority", type: "octet" },
  { name: "correlation-id", type: "shortstr" },
  { name: "reply-to", type: "shortstr" },
  { name: "expiration", type: "shortstr" },
  { name: "message-id", type: "shortstr" },
  { name: "timestamp", type: "timestamp" },
  { name: "type", type: "shortstr" },
  { name: "user-id", type: "shortstr" },
  { name: "app-id", type: "shortstr" },
  { name: "cluster-id", type: "shortstr" },
] as const;

export type PropertyName = (typeof PROPERTIES)[number]["name"];
export type PropertyType = (typeof PROPERTIES)[number]["type"];

export const PROPERTY_TYPES: readonly PropertyType[] = PROPERTIES.map(({ type }) => type);
/** Each property's place in the order above. */
export const PROPERTY = Object.fromEntries(PROPERTIES.map(({ name }, index) => [name, index])) as Readonly<
  Record<PropertyName, number>
>;

export const flagOf = (property: number): number => 0x8000 >> property;

/** Where each property's value lies, without its length. */
export class PropertyRanges {
  bytes: Buffer = Buffer.alloc(0);
  flags = 0;

  private readonly starts = new Int32Array(PROPERTIES.length);
  private readonly ends = new Int32Array(PROPERTIES.length);

  /** The entries of `headers` are not checked. */
  parse(bytes: Buffer, start: number, end: number): void {
    const reader = new ByteReader(bytes, start, end);
    this.bytes = bytes;
    this.flags = reader.uint16();
    for (let property = 0; property < PROPERTY_TYPES.length; property++) {
      if (!this.has(property)) continue;
      this.starts[property] = reader.skip(readSize(reader, PROPERTY_TYPES[property] as PropertyType));
      this.ends[property] = reader.at;
    }
    if (reader.at !== end) throw malformed("bytes follow a message's properties");
  }

  has(property: number): boolean {
    return (this.flags & flagOf(property)) !== 0;
  }

  startOf(property: number): number {
    return this.starts[property] as number;
  }

  endOf(property: number): number {
    return this.ends[property] as number;
  }

  readerOf(property: number): ByteReader {
    return new ByteReader(this.bytes, this.startOf(property), this.endOf(property));
  }

  textOf(property: number): string | undefined {
    if (!this.has(property)) return undefined;
    return this.bytes.toString("utf8", this.startOf(property), this.endOf(property));
  }
}

function readSize(reader: ByteReader, type: PropertyType): number {
  if (type === "shortstr") return reader.uint8();
  if (type === "table") return reader.uint32();
  return type === "octet" ? 1 : 8;
}

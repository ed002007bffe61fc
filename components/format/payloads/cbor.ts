/** From cborg's tokens, since its `decode` refuses unknown tags and keys that are no text. */
import { type Token, Tokenizer, Type } from "cborg";
import { type Decoder, type Json, type JsonWriter, requireEnd, unsignedOf } from "./json-writer";

const HEAD = { chunkedBytes: 0x5f, chunkedText: 0x7f, simple8: 0xf8, float32: 0xfa, break: 0xff } as const;
const TAG = { bignum: 2, negativeBignum: 3, selfDescribed: 55799 } as const;
const OPTIONS = { allowBigInt: true, rejectInvalidUtf8: true };

class CborReader {
  position = 0;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly writer: JsonWriter,
  ) {}

  read(): Json {
    const { writer } = this;
    const head = this.head();
    // cborg has no token for these.
    if (head === HEAD.chunkedText) return writer.scalar(this.chunks(Type.string).join(""));
    if (head === HEAD.chunkedBytes)
      return writer.bytes(Uint8Array.from(this.chunks(Type.bytes).flatMap((chunk) => [...chunk])));
    if (head === HEAD.simple8 || (head >= 0xe0 && head < 0xf4)) return this.simple(head);

    const { type, value } = this.token();
    if (type === Type.array) return writer.list(() => this.repeat(value, () => this.read()));
    if (type === Type.map) return writer.object(() => this.repeat(value, () => [this.read(), this.read()]));
    if (type === Type.tag) return this.tagged(value);
    if (type === Type.bytes) return writer.bytes(value);
    if (type === Type.break) throw new Error(`byte ${this.position - 1} ends what has not begun`);
    return head === HEAD.float32 ? writer.float32(value) : writer.scalar(value ?? null);
  }

  private head(): number {
    const head = this.bytes[this.position];
    if (head === undefined) throw new Error("it is cut short");
    return head;
  }

  private token(): Token {
    this.head();
    const tokenizer = new Tokenizer(this.bytes.subarray(this.position), OPTIONS);
    const token = tokenizer.next();
    this.position += tokenizer.pos();
    return token;
  }

  private *repeat<const Item>(count: number, readItem: () => Item): Generator<Item> {
    const isOpen = count === Number.POSITIVE_INFINITY;
    for (let left = count; isOpen ? this.head() !== HEAD.break : left > 0; left--) yield readItem();
    if (isOpen) this.position++;
  }

  private chunks(wanted: Type): Token["value"][] {
    this.position++;
    const tokens = [...this.repeat(Number.POSITIVE_INFINITY, () => this.token())];
    if (tokens.some(({ type }) => type !== wanted)) throw new Error("a string has a part of another type");
    return tokens.map(({ value }) => value);
  }

  private simple(head: number): Json {
    if (head === HEAD.simple8) this.position++;
    const value = head === HEAD.simple8 ? this.head() : head & 0x1f;
    this.position++;
    return this.writer.scalar(`simple(${value})`);
  }

  private tagged(tag: number | bigint): Json {
    const { writer } = this;
    const holdsBytes = this.head() >= 0x40 && this.head() < HEAD.chunkedBytes;
    if ((tag === TAG.bignum || tag === TAG.negativeBignum) && holdsBytes) {
      const magnitude = unsignedOf(this.token().value);
      return writer.scalar(tag === TAG.bignum ? magnitude : -1n - magnitude);
    }
    // It only says that this is CBOR.
    if (tag === TAG.selfDescribed && this.position === 3) return this.read();
    return writer.object(() => [[writer.scalar(`tag ${tag}`), this.read()]]);
  }
}

export const decodeCbor: Decoder = (bytes, writer) => {
  const reader = new CborReader(bytes, writer);
  const json = reader.read();
  requireEnd(reader.position, bytes);
  return { json, notes: [] };
};

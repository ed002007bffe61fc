/** An MQTT topic, in the forms that matching and the wire need. Many are cheap to keep. */
export class TopicName {
  /** Made once the name has come twice in a row, since they are read faster than characters. */
  private bytes: Uint8Array | undefined;

  private constructor(
    readonly text: string,
    /** One character for each byte of its UTF-8. */
    readonly raw: string,
  ) {}

  static of(text: string): TopicName {
    const isAscii = Buffer.byteLength(text) === text.length;
    return new TopicName(text, isAscii ? text : Buffer.from(text).toString("latin1"));
  }

  /** The bytes must be valid UTF-8. */
  static at(bytes: Buffer, start: number, end: number): TopicName {
    const text = bytes.toString("utf8", start, end);
    return new TopicName(text, text.length === end - start ? text : bytes.toString("latin1", start, end));
  }

  isAt(bytes: Buffer, start: number, end: number): boolean {
    const { raw, bytes: own } = this;
    if (raw.length !== end - start) return false;
    // Names tend to differ at their ends.
    let index = raw.length - 1;
    if (own) while (index >= 0 && own[index] === bytes[start + index]) index--;
    else while (index >= 0 && raw.charCodeAt(index) === bytes[start + index]) index--;
    if (index < 0) this.bytes ??= new Uint8Array(bytes.subarray(start, end));
    return index < 0;
  }

  writeTo(bytes: Buffer, at: number): number {
    const { raw, bytes: own } = this;
    if (own) for (let index = 0; index < own.length; index++) bytes[at + index] = own[index] as number;
    else for (let index = 0; index < raw.length; index++) bytes[at + index] = raw.charCodeAt(index);
    return at + raw.length;
  }

  toBuffer(): Buffer {
    return Buffer.from(this.raw, "latin1");
  }
}

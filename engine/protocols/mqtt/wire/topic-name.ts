/** An MQTT topic, in the forms that matching and the wire need. It holds no buffer, so many are cheap to keep. */
export class TopicName {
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
    const { raw } = this;
    if (raw.length !== end - start) return false;
    // Names tend to differ at their ends.
    for (let index = raw.length - 1; index >= 0; index--)
      if (raw.charCodeAt(index) !== bytes[start + index]) return false;
    return true;
  }

  writeTo(bytes: Buffer, at: number): number {
    const { raw } = this;
    for (let index = 0; index < raw.length; index++) bytes[at + index] = raw.charCodeAt(index);
    return at + raw.length;
  }

  toBuffer(): Buffer {
    return Buffer.from(this.raw, "latin1");
  }
}

import { copyKnown, startsWithRange } from "../../../common/copy-bytes";

/** A view takes as long to make as it saves in this many uses. */
const REPEATS_FOR_VIEW = 16;

/** An MQTT topic, in the forms that matching and the wire need. Many are cheap to keep. */
export class TopicName {
  /** Of `raw`, for a name that keeps coming. It is read four bytes at a time. */
  private view: DataView | undefined;
  private repeats = 0;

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

  /** For the name that came last. One that keeps coming gets faster, and takes more memory. */
  isAt(bytes: Buffer, start: number, end: number): boolean {
    if (!this.equals(bytes, start, end)) return false;
    if (!this.view && ++this.repeats === REPEATS_FOR_VIEW)
      this.view = new DataView(new Uint8Array(bytes.subarray(start, end)).buffer);
    return true;
  }

  equals(bytes: Buffer, start: number, end: number): boolean {
    const { raw, view } = this;
    if (raw.length !== end - start) return false;
    if (view) return startsWithRange(view, bytes, start, raw.length);
    // Names tend to differ at their ends.
    let index = raw.length - 1;
    while (index >= 0 && raw.charCodeAt(index) === bytes[start + index]) index--;
    return index < 0;
  }

  writeTo(bytes: Buffer, at: number): number {
    const { raw, view } = this;
    if (view) copyKnown(view, raw.length, bytes, at);
    else for (let index = 0; index < raw.length; index++) bytes[at + index] = raw.charCodeAt(index);
    return at + raw.length;
  }

  toBuffer(): Buffer {
    return Buffer.from(this.raw, "latin1");
  }
}

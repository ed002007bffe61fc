import type { MessageView } from "../../../engine/admin/types";

export async function* encodeJsonLines(pages: AsyncIterable<MessageView[]>): AsyncGenerator<Uint8Array> {
  for await (const page of pages) {
    let text = "";
    for (const { partition, offset, timestamp, key, value, encoding, headers } of page) {
      text += `${JSON.stringify({ partition, offset, timestamp, key, value, encoding, headers })}\n`;
    }
    yield Buffer.from(text);
  }
}

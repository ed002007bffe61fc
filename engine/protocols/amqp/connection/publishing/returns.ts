import { BatchBuilder } from "../../../../records/batch-builder";
import { RecordCursor } from "../../../../records/record-cursor";
import { RecordContent } from "../../records/record-content";
import { REPLY_CODES } from "../../wire/errors";
import type { ChannelLink } from "../context";
import type { Envelope } from "./envelope";
import type { Incoming } from "./incoming";
import { addRecord } from "./packer";

const content = new RecordContent();

/** A mandatory message that no queue takes. It goes back as a consumer would have got it. */
export class Return {
  private readonly exchange: string;
  private readonly routingKey: string;
  private readonly batch: Buffer;

  constructor(envelope: Envelope, incoming: Incoming) {
    const builder = new BatchBuilder();
    addRecord(builder, 0, envelope, incoming);
    this.batch = builder.seal();
    this.exchange = envelope.exchange;
    this.routingKey = envelope.routingKey;
  }

  get sizeBytes(): number {
    return this.batch.length;
  }

  send({ link: { sender }, id }: ChannelLink): void {
    const { exchange, routingKey } = this;
    const record = new RecordCursor(this.batch);
    record.next();
    content.read(record, "", 0, sender.maxPropertyBytes);
    sender.method(id, "basic.return", {
      replyCode: REPLY_CODES.NO_ROUTE,
      replyText: "NO_ROUTE",
      exchange,
      routingKey,
    });
    sender.content(id, content.properties, record);
  }
}

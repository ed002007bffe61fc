import type { UserRate } from "../../access/rates";
import { BrokerError } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { partitionForKey } from "../../records/partitioner";
import { ID_HEADER, type NewRecord, type RecordHeader, TAG_HEADER } from "../../records/record";
import type { Topic, Topics } from "../../topics/types";
import type { Encoding, Header, MessageAdmin, NewMessage, PublishResult } from "../types";
import { requirePartition, requireTopic } from "./require";
import { bytesOf, wellFormed } from "./text";

type PublishRequest = Parameters<MessageAdmin["publish"]>[0];

/** Stores the messages of one request as one batch, in one partition. */
export class Publisher {
  private readonly lastRotated = new WeakMap<Topic, number>();

  constructor(private readonly topics: Topics) {}

  async publish(request: PublishRequest, rate?: UserRate): Promise<PublishResult> {
    const topic = requireTopic(this.topics, request.name);
    if (request.messages.length === 0) throw new BrokerError("INVALID_ARGUMENT", "messages is empty");
    const now = Date.now();
    const pacer = new Pacer();
    const records: NewRecord[] = [];
    for (const message of request.messages) {
      records.push(recordOf(message, `messages[${records.length}]`, now));
      if (pacer.due) await pacer.rest();
    }
    const index = request.partition ?? placeOf(topic, records) ?? this.rotate(topic);
    if (rate) charge(rate, records);
    const stored = await this.topics.publish(requirePartition(this.topics, topic, index), records, "http");
    return { partition: index, ...stored };
  }

  private rotate(topic: Topic): number {
    const index = ((this.lastRotated.get(topic) ?? -1) + 1) % topic.partitionCount;
    this.lastRotated.set(topic, index);
    return index;
  }
}

function charge(rate: UserRate, records: readonly NewRecord[]): void {
  const retryAfterMs = rate.waitMs;
  if (retryAfterMs > 0) {
    const message = `The user publishes faster than its limit. Try again in ${retryAfterMs} ms`;
    throw new BrokerError("RATE_LIMITED", message, { retryAfterMs });
  }
  let bytes = 0;
  for (const { key, value, headers } of records) {
    bytes += (key?.length ?? 0) + (value?.length ?? 0);
    for (const header of headers) bytes += header.key.length + (header.value?.length ?? 0);
  }
  rate.charge(records.length, bytes);
}

function placeOf(topic: Topic, records: readonly NewRecord[]): number | undefined {
  let place: number | undefined;
  for (const { key } of records) {
    if (!key) continue;
    const index = partitionForKey(key, topic.partitionCount);
    if (place !== undefined && place !== index) {
      throw new BrokerError(
        "INVALID_ARGUMENT",
        `The messages' keys belong to several partitions (${place} and ${index}), and a batch is ` +
          "stored in one. Send them apart, or name a partition",
      );
    }
    place = index;
  }
  return place;
}

function recordOf(message: NewMessage, field: string, now: number): NewRecord {
  const headers = (message.headers ?? []).map(
    (header, index): RecordHeader => ({
      ...nameOf(header, `${field}.headers[${index}].key`),
      value: nullableBytesOf(header.value, `${field}.headers[${index}].value`, header.encoding),
    }),
  );
  for (const key of [TAG_HEADER, ID_HEADER] as const) {
    const text = message[key];
    if (text === undefined) continue;
    const value = bytesOf(text, `${field}.${key}`);
    const given = headers.findLast((header) => header.key === key);
    if (!given) headers.push({ key, value });
    else if (!given.value?.equals(value)) {
      throw new BrokerError("INVALID_ARGUMENT", `${field}.${key} differs from its header of that name`);
    }
  }
  return {
    key: nullableBytesOf(message.key ?? null, `${field}.key`, message.encoding),
    value: nullableBytesOf(message.value, `${field}.value`, message.encoding),
    headers,
    timestamp: message.timestamp ?? now,
  };
}

function nameOf({ key, keyEncoding }: Header, field: string): Omit<RecordHeader, "value"> {
  if (keyEncoding !== "base64") return { key: wellFormed(key, field) };
  const binaryKey = bytesOf(key, field, keyEncoding);
  return { key: binaryKey.toString(), binaryKey };
}

function nullableBytesOf(text: string | null, field: string, encoding?: Encoding): Buffer | null {
  return text === null ? null : bytesOf(text, field, encoding);
}

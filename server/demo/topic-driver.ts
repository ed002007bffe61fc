/** Writes and reads one sample topic from outside, as any client would. */
import type { TailPage } from "../../engine/admin/types";
import { buildBatch } from "../../engine/records/build-batch";
import { partitionForKey } from "../../engine/records/partitioner";
import { ID_HEADER, type NewRecord, TAG_HEADER } from "../../engine/records/record";
import { type OwnAddress, requestOwn } from "../own-clients";
import { KafkaClient } from "./kafka-client";
import type { Sample, SampleTopic } from "./samples";

export interface Endpoints {
  readonly httpUrl: string;
  readonly kafka: OwnAddress;
  readonly amqp: OwnAddress;
  readonly mqtt: OwnAddress;
}

const FIRST_BATCHES = 3;
const FIRST_BATCH_MESSAGES = 40;

function toRecord({ key, value, tag, id }: Sample): NewRecord {
  const headers = Object.entries({ [TAG_HEADER]: tag, [ID_HEADER]: id }).flatMap(([name, text]) =>
    text === undefined ? [] : [{ key: name, value: Buffer.from(text) }],
  );
  return {
    key: Buffer.from(key),
    value: value && Buffer.from(JSON.stringify(value)),
    headers,
    timestamp: Date.now(),
  };
}

export class TopicDriver {
  private readonly kafka: KafkaClient;
  private readonly path: string;
  private offsets: number[];
  private tailCursor: string | undefined;

  constructor(
    readonly topic: SampleTopic,
    private readonly endpoints: Endpoints,
  ) {
    this.kafka = new KafkaClient(endpoints.kafka);
    this.path = `/topics/${topic.name}`;
    this.offsets = Array(topic.fields.partitions ?? 1).fill(0);
  }

  /** Creates the topic and gives each of its spans some messages. */
  async create(): Promise<void> {
    const { name, fields, switches = [] } = this.topic;
    await this.rest("POST", "/topics", { name, partitions: 1, ...fields });
    for (const engine of [undefined, ...switches]) {
      if (engine) await this.rest("PUT", `${this.path}/storage`, { engine });
      for (let batch = 0; batch < FIRST_BATCHES; batch++) await this.write(FIRST_BATCH_MESSAGES);
    }
  }

  async write(count: number): Promise<void> {
    if (count === 0) return;
    const samples = Array.from({ length: count }, this.topic.next);
    if (this.topic.writer === "kafka") return this.produce(samples);
    const messages = samples.map((sample) => ({
      ...sample,
      value: sample.value && JSON.stringify(sample.value),
    }));
    await this.rest("POST", `${this.path}/messages`, { messages });
  }

  async read(): Promise<void> {
    if (this.topic.reader === "kafka") this.offsets = await this.kafka.fetch(this.topic.name, this.offsets);
    if (this.topic.reader !== "http") return;
    const query = new URLSearchParams({ limit: "1000", ...(this.tailCursor && { cursor: this.tailCursor }) });
    // If the call fails, the next starts afresh.
    this.tailCursor = undefined;
    this.tailCursor = ((await this.rest("GET", `${this.path}/tail?${query}`)) as TailPage).cursor;
  }

  private produce(samples: Sample[]): Promise<void> {
    const byPartition = this.offsets.map((): NewRecord[] => []);
    for (const sample of samples) {
      byPartition[partitionForKey(Buffer.from(sample.key), byPartition.length)]?.push(toRecord(sample));
    }
    const { name, compression } = this.topic;
    const batches = byPartition.flatMap((records, index) =>
      records.length > 0 ? [{ index, records: buildBatch(records, { compression }) }] : [],
    );
    return this.kafka.produce(name, batches);
  }

  private rest(method: string, path: string, body?: object): Promise<unknown> {
    return callApi(this.endpoints, method, path, body);
  }
}

export async function callApi(
  endpoints: Endpoints,
  method: string,
  path: string,
  body?: object,
): Promise<unknown> {
  const options = { method, headers: { "content-type": "application/json" } };
  const { ok, text } = await requestOwn(`${endpoints.httpUrl}/api/v1${path}`, options, JSON.stringify(body));
  if (!ok) throw new Error(`${method} ${path}: ${text}`);
  return JSON.parse(text);
}

import { setTimeout as sleep } from "node:timers/promises";
import { gapsOf, moveBy } from "../../engine/topics/gaps";
import type { Client, Inputs, Outputs } from "../client";
import { expected, integer } from "../config/values";
import { formatPrinter, jsonPrinter, type Printer } from "./message-format";
import { note, warn, write } from "./output";
import { patiently } from "./run";
import { parsed, partitions, time } from "./values";

const PAGE_MESSAGES = 1000;
const POLL_MS = 200;

type Query = Inputs["messages"]["read"];
type Topic = Outputs["topics"]["get"];
type Start = { offset: number } | { beforeEnd: number };

interface Options extends Pick<Query, "key" | "tag" | "id" | "contains"> {
  json?: boolean;
  follow?: boolean;
  offset?: string;
  from?: string;
  to?: string;
  partition?: string;
  count?: string;
  format?: string;
}

function startOf(text: string): Start {
  if (/^(start|beginning|earliest)$/.test(text)) return { offset: 0 };
  if (/^(end|latest)$/.test(text)) return { beforeEnd: 0 };
  if (!/^-?\d{1,15}$/.test(text)) expected("start, end, an offset, or -N for the last N");
  return text.startsWith("-") ? { beforeEnd: -Number(text) } : { offset: Number(text) };
}

/** The API's tail leaves out what a slow reader misses. This keeps each partition's place, and reads on from there. */
class Reader {
  /** By partition, the next offset to read. */
  readonly places = new Map<number, number>();
  /** Messages that went missing make the command fail, once it has printed the others. */
  hasGaps = false;
  private readonly begun = new Set<number>();

  constructor(
    private readonly client: Client,
    private readonly filter: Query,
    private readonly print: Printer,
    private readonly follows: boolean,
    public wanted: number,
  ) {}

  /** Up to the present end. Without a partition it merges them all by time. */
  async read(partition: number | undefined, offset: number): Promise<void> {
    const ask = (cursor?: string) => {
      const query = {
        ...this.filter,
        partition,
        offset,
        cursor,
        limit: Math.min(PAGE_MESSAGES, this.wanted),
      };
      return patiently(() => this.client.messages.read.query(query), { outlastsNode: this.follows });
    };
    for (let next = this.wanted > 0 ? ask() : undefined; next; ) {
      const page = await next;
      this.wanted -= page.items.length;
      next = page.nextCursor !== null && this.wanted > 0 ? ask(page.nextCursor) : undefined;
      // It is awaited only after the write, which a slow reader can hold up.
      next?.catch(() => {});
      this.moveOn(page);
      if (page.items.length > 0) await write(this.print(page.items));
    }
  }

  private moveOn({ scanned, unreadable }: Outputs["messages"]["read"]): void {
    const report = (partition: number, start: number, end: number, what: string): void => {
      warn([`Offsets ${start} to ${end - 1} of partition ${partition} ${what}`]);
      this.hasGaps = true;
    };
    for (const { partition, startOffset, endOffset } of scanned) {
      const place = this.places.get(partition) ?? 0;
      if (startOffset > place && this.begun.has(partition))
        report(partition, place, startOffset, "were removed before they were read");
      this.begun.add(partition);
      this.places.set(partition, endOffset);
    }
    for (const { partition, startOffset, endOffset, reason } of unreadable)
      report(partition, startOffset, endOffset, `cannot be read: ${reason}`);
  }
}

async function follow(
  client: Client,
  reader: Reader,
  first: Topic,
  only: number[] | undefined,
): Promise<void> {
  const { name, createdAt } = first;
  if (process.stderr.isTTY && reader.wanted > 0) note("Waiting for new messages. Ctrl-C ends.");
  while (reader.wanted > 0) {
    await sleep(POLL_MS);
    const topic = await patiently(() => client.topics.get.query({ name }), { outlastsNode: true });
    if (topic.createdAt !== createdAt)
      throw new Error(`The topic ${JSON.stringify(name)} was deleted and made again`);
    for (const { id, startOffset, highWatermark } of topic.partitions) {
      const place = reader.places.get(id) ?? 0;
      const hasNews = highWatermark !== null && highWatermark > Math.max(place, startOffset);
      if (hasNews && (only?.includes(id) ?? true)) await reader.read(id, place);
    }
  }
}

export async function consume(client: Client, name: string, options: Options): Promise<void> {
  const { key, tag, id, contains, follow: follows = false } = options;
  const times = { from: parsed("--from", options.from, time), to: parsed("--to", options.to, time) };
  const start = parsed("--offset", options.offset, startOf) ?? { offset: 0 };
  const only = parsed("--partition", options.partition, partitions);
  const count =
    parsed("--count", options.count, integer(1, Number.MAX_SAFE_INTEGER)) ?? Number.POSITIVE_INFINITY;
  const printerOf = (format: string): Printer => formatPrinter(format, name, process.stdout.isTTY);
  const print = options.json
    ? jsonPrinter
    : (parsed("--format", options.format, printerOf) ?? printerOf("%v\n"));
  const reader = new Reader(client, { name, key, tag, id, contains, ...times }, print, follows, count);

  const topic = await client.topics.get.query({ name });
  for (const index of only ?? topic.partitions.keys()) {
    const partition = topic.partitions[index];
    if (!partition)
      throw new Error(`The topic has no partition ${index}: its last is ${topic.partitionCount - 1}`);
    if ("offset" in start) reader.places.set(index, start.offset);
    else if (partition.available)
      reader.places.set(
        index,
        Math.max(0, moveBy(gapsOf(partition), partition.highWatermark, -start.beforeEnd)),
      );
    else throw new Error(`Partition ${index} has no leader, so its end is not known`);
  }
  if (!only && "offset" in start) await reader.read(undefined, start.offset);
  else
    for (const [index, offset] of [...reader.places])
      if (offset < (topic.partitions[index]?.highWatermark ?? Number.POSITIVE_INFINITY))
        await reader.read(index, offset);
  if (follows) await follow(client, reader, topic, only);
  if (reader.hasGaps) throw new Error("Some messages were left out, as the warnings say");
}

import { messageOf } from "../../engine/common/errors";
import { partitionForKey } from "../../engine/records/partitioner";
import { type Client, isClientError } from "../client";
import { linesOf } from "./lines";
import { type MessageOptions, messageMakerOf, type Outgoing } from "./new-messages";
import { counted, note, printJson } from "./output";
import { codeOf } from "./run";
import { Sender } from "./sender";
import { parsed, partition, separator } from "./values";

/** What the API takes in one request. */
const MAX_LINE_BYTES = 16 * 1024 * 1024;

interface Options extends MessageOptions {
  json?: boolean;
  partition?: string;
  delimiter?: string;
}

export async function produce(
  client: Client,
  name: string,
  values: string[],
  options: Options,
): Promise<void> {
  const messageOfLine = messageMakerOf(options);
  const fixedPartition = parsed("--partition", options.partition, partition);
  if (options.delimiter !== undefined && (options.input === "raw" || values.length > 0))
    throw new Error("--delimiter goes only with lines on standard input");
  const delimiter =
    options.input === "raw" ? undefined : parsed("--delimiter", options.delimiter ?? "\n", separator);
  const topic = await client.topics.get.query({ name });
  const { partitionCount } = topic;
  if (values.length === 0 && process.stdin.isTTY) note("Type the messages. Ctrl-D ends.");
  const input =
    values.length > 0
      ? [values.map((value) => Buffer.from(value))]
      : linesOf(process.stdin, delimiter, MAX_LINE_BYTES);

  /** As in an import: a line's own partition if the topic has it, and else its key's. */
  function placeOf({ key, partition: own }: Outgoing): number | undefined {
    if (own !== undefined && (own < partitionCount || !key)) return own % partitionCount;
    return key ? partitionForKey(key, partitionCount) : undefined;
  }

  const sender = new Sender(client, topic);
  async function sendAll(): Promise<void> {
    let lineNumber = 1;
    try {
      for await (const lines of input) {
        for (const line of lines) {
          const next = messageOfLine(line);
          const place = next && (fixedPartition ?? placeOf(next));
          while (next && !sender.add(place, next.message, next.sizeBytes)) await sender.makeRoom();
          lineNumber++;
        }
        sender.kick();
      }
    } catch (error) {
      await sender.finish();
      throw new Error(`Stopped at line ${lineNumber}: ${messageOf(error)}`);
    }
    await sender.finish();
  }

  const { totals, ranges } = sender;
  await Promise.race([sendAll(), sender.failure]).catch((error: Error) => {
    const isUnknown = isClientError(error) && (!error.data || codeOf(error) === "OUTCOME_UNKNOWN");
    error.message += `\nStored before that: ${counted(totals.count, "message")}${isUnknown ? ", and perhaps more" : ""}`;
    throw error;
  });
  const partitions = [...ranges.values()].sort((a, b) => a.partition - b.partition);
  if (options.json) return printJson({ topic: name, ...totals, partitions });
  const repeats = totals.duplicates > 0 ? `, and passed over ${counted(totals.duplicates, "duplicate")}` : "";
  if (process.stderr.isTTY) note(`Stored ${counted(totals.count, "message")}${repeats}`);
}

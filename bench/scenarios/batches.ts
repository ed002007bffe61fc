import { COMPRESSIONS } from "../../engine/records/compression";
import type { Cell, Scenario } from "../harness/types";
import { compressedSender, keyedSender } from "../load/kafka/produce";
import { type Sender, sendAtFullSpeed } from "../load/senders";
import { measureLoad } from "../measure/runs";
import { onBoth, temporaryTopic } from "./shared";

/** What the Java producer's 16 KiB holds before compression. */
const SHAPE = { records: 150, valueBytes: 100 };
const KEYS = { prefix: "key-", count: 1e6 };

const producing = (kind: string, senderTo: (topic: string) => Sender): Cell[] =>
  onBoth(`synced ${kind} 150x100B`, async (server, context) => {
    const { scope } = context;
    const sender = senderTo((await temporaryTopic(scope, server, "synced")).name);
    const load = { port: server.port, connections: 50, inFlight: 5, sender: () => sender };
    return measureLoad(context, server, sendAtFullSpeed(scope, load));
  });

export const batches: Scenario = {
  name: "batches",
  summary: "compressed and keyed batches, against Kafka",
  targets: [],
  // Values are counted at their size before compression, which is not what the disk takes.
  ranking: [{ workload: /^(?!.*keyed)/, diskCopies: 0 }],
  cells: [
    ...COMPRESSIONS.filter((codec) => codec !== "none").flatMap((codec) =>
      producing(codec, (topic) => compressedSender(topic, codec, SHAPE)),
    ),
    ...producing("keyed", (topic) => keyedSender(topic, KEYS, SHAPE)),
  ],
};

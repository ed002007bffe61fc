import type { Cell, Scenario } from "../harness/types";
import { startPacedStream } from "../load/kafka/paced-stream";
import { measureAndStop } from "../measure/runs";
import type { Durability } from "../peers/types";
import { DEVICE_RECORD, onBoth, readerOf, temporaryTopic } from "./shared";

const RECORDS_PER_SECOND = 10_000;

const paced = (durability: Durability): Cell[] =>
  onBoth(`${durability} 10,000 a second`, async (server, context) => {
    const { scope } = context;
    const reader = readerOf(server, await temporaryTopic(scope, server, durability), DEVICE_RECORD);
    return measureAndStop(context, server, startPacedStream(scope, reader, RECORDS_PER_SECOND));
  });

export const endToEnd: Scenario = {
  name: "end-to-end",
  summary: "from a record falling due until a consumer has it, at a fixed rate, against Kafka",
  targets: [
    {
      workload: /^synced/,
      anyOf: [{ metric: "p99Ms", relation: "≤", value: 0.5, times: { subject: "kafka" } }],
    },
  ],
  ranking: [{ workload: /./, by: "p99Ms" }],
  cells: [...paced("synced"), ...paced("interval")],
};

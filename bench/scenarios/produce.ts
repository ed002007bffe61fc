import type { Scenario } from "../harness/types";
import { sendAtFullSpeed } from "../load/senders";
import { measureLoad } from "../measure/runs";
import { DISK_RATE } from "./disk";
import { LARGE, MEDIUM, onBoth, SINGLE, SMALL, temporaryTopic, topicLoad } from "./shared";

const kafka = { subject: "kafka" };

export const produce: Scenario = {
  name: "produce",
  summary: "produce against Kafka, synced and not, in four batch shapes to 1 and 64 partitions",
  targets: [
    {
      workload: /^synced/,
      anyOf: [
        { metric: "messagesPerSecond", relation: "≥", value: 2, times: kafka },
        { metric: "megabytesPerSecond", relation: "≥", value: 0.8, times: DISK_RATE },
      ],
    },
    {
      workload: /^interval/,
      anyOf: [{ metric: "messagesPerCpuSecond", relation: "≥", value: 2, times: kafka }],
    },
    {
      workload: /^interval/,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 1, times: kafka }],
    },
  ],
  cells: (["synced", "interval"] as const).flatMap((durability) =>
    [SMALL, SINGLE, MEDIUM, LARGE].flatMap((traffic) =>
      [1, 64].flatMap((partitions) =>
        onBoth(`${durability} ${traffic.name} p${partitions}`, async (server, context) => {
          const topic = await temporaryTopic(context.scope, server, durability, { partitions });
          return measureLoad(
            context,
            server,
            sendAtFullSpeed(context.scope, topicLoad(server, topic, traffic)),
          );
        }),
      ),
    ),
  ),
};
